//! How many different opponents each player in a team has met.

use std::borrow::Cow;

use foldhash::HashSet;
use fresnel::prelude::*;
use fresnel_examples::{Args, events};

#[derive(serde::Deserialize)]
struct Member<'a> {
    #[serde(borrow)]
    player: Cow<'a, str>,
    #[serde(borrow)]
    team: Cow<'a, str>,
}

#[fresnel::pipeline]
fn join(p: &Pipeline, args: Args) {
    let opponents = events(p, &args, |event, out| out.emit((event.player, event.opponent)));
    let teams = args.json_lines(p, "players.jsonl").try_flat_map(|line, out| {
        let member: Member = serde_json::from_str(line)?;
        out.emit((member.player, member.team));
        Ok(())
    });
    teams
        .named("Parse players")
        .co_group_by_key(&opponents)
        .flat_map(|(player, (teams, opponents)), out| {
            let opponents = opponents.load();
            let count = opponents.iter().collect::<HashSet<&str>>().len();
            if count > 0 {
                teams.for_each(|team| out.emit(format!("{player}\t{team}\t{count}")));
            }
        })
        .named("Count opponents")
        .write(text::lines(&args.output));
}
