//! From the protocol's state requests to a bundle's state channel.

use fresnel_fnapi::{Cell, CellPart, Error, SidePart, State, StateKey};
use fresnel_proto::fn_api::state_key::Type;
use fresnel_proto::fn_api::state_request::Request;
use fresnel_proto::fn_api::state_response::Response;
use fresnel_proto::fn_api::{StateGetResponse, StateRequest};

fn checked(key: &Type) -> Result<StateKey<'_>, Error> {
    macro_rules! side {
        ($key:ident, $part:expr) => {
            StateKey::SideInput {
                transform: &$key.transform_id,
                tag: &$key.side_input_id,
                window: &$key.window,
                part: $part,
            }
        };
    }
    macro_rules! user {
        ($key:ident, $part:expr) => {
            StateKey::User(Cell { name: &$key.user_state_id, window: &$key.window, key: &$key.key }, $part)
        };
    }
    Ok(match key {
        Type::Runner(runner) => StateKey::Group(&runner.key),
        Type::IterableSideInput(key) => side!(key, SidePart::Elements),
        Type::MultimapSideInput(key) => side!(key, SidePart::Values(&key.key)),
        Type::MultimapKeysSideInput(key) => side!(key, SidePart::Keys),
        Type::MultimapKeysValuesSideInput(key) => side!(key, SidePart::Entries),
        Type::BagUserState(key) => user!(key, CellPart::Bag),
        Type::MultimapUserState(key) => user!(key, CellPart::MapValues(&key.map_key)),
        Type::MultimapKeysUserState(key) => user!(key, CellPart::MapKeys),
        Type::MultimapEntriesUserState(key) => user!(key, CellPart::MapEntries),
        Type::OrderedListUserState(key) => {
            user!(
                key,
                key.range.map_or(CellPart::Range(i64::MIN, i64::MAX), |range| CellPart::Range(range.start, range.end))
            )
        }
    })
}

pub fn answer(state: &dyn State, request: StateRequest) -> Result<Response, Error> {
    let key =
        request.state_key.and_then(|key| key.r#type).ok_or_else(|| Error("the state request has no key".into()))?;
    match (request.request, checked(&key)?) {
        (Some(Request::Get(get)), key) => {
            let read = || state.read(key, &get.continuation_token);
            // The first read of a side input indexes it.
            let page = if let StateKey::SideInput { .. } = key { tokio::task::block_in_place(read) } else { read() }?;
            Ok(Response::Get(StateGetResponse {
                continuation_token: page.next.unwrap_or_default(),
                data: page.elements.into(),
            }))
        }
        (Some(Request::Append(append)), StateKey::User(cell, part)) => {
            state.append(cell, part, append.data.into()).map(|()| Response::Append(Default::default()))
        }
        (Some(Request::Clear(_)), StateKey::User(cell, part)) => {
            state.clear(cell, part).map(|()| Response::Clear(Default::default()))
        }
        _ => Err(Error("only users' state can be changed".into())),
    }
}
