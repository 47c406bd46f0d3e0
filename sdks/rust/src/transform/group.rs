//! Gathering the values of each key.

use fresnel_model::windowing::Windowing;
use fresnel_model::wire;

use crate::graph::Kind;
use crate::{Collection, Element, Group, Key};

/// A value from one of up to three collections.
type Union<A, B, C> = (Option<A>, (Option<B>, Option<C>));

type Unions<A, B, C> = Group<Union<A, B, C>>;

/// Reads a union, and returns the member at `SIDE` if that is the one present.
fn pick<'a, A: Element, B: Element, C: Element, const SIDE: usize>(
    input: &mut &'a [u8],
) -> wire::Result<Option<&'a [u8]>> {
    #[inline]
    fn member<'a, T: Element>(input: &mut &'a [u8]) -> wire::Result<Option<&'a [u8]>> {
        wire::bool(input)?.then(|| wire::span(input, T::skip)).transpose()
    }
    Ok([member::<A>(input)?, member::<B>(input)?, member::<C>(input)?][SIDE])
}

impl<K: Key, A: Element> Collection<(K, A)> {
    /// One element for each key and window, with all its values. Its timestamp is the window's last instant.
    pub fn group_by_key(&self) -> Collection<(K, Group<A>)> {
        let merged = Windowing { merges: false, ..self.windowing() };
        self.pipeline.add("GroupByKey", Kind::GroupByKey, vec![self.id], merged)
    }

    /// One element for each key and window of either collection, with its values from each.
    ///
    /// # Panics
    /// If they are windowed differently.
    #[allow(clippy::type_complexity, reason = "an alias would hide the shape that closures take apart")]
    pub fn co_group_by_key<B: Element>(&self, other: &Collection<(K, B)>) -> Collection<(K, (Group<A>, Group<B>))> {
        self.pipeline.composite("CoGroupByKey", || {
            let split = self.group_unions::<B, ()>(other, None).flat_map(|(key, all), out| {
                out.emit((key, (all.pick::<A>(pick::<A, B, (), 0>), all.pick::<B>(pick::<A, B, (), 1>))));
            });
            split.named("Split")
        })
    }

    /// Like [`co_group_by_key`](Self::co_group_by_key), for three collections.
    #[allow(clippy::type_complexity, reason = "an alias would hide the shape that closures take apart")]
    pub fn co_group_by_key3<B: Element, C: Element>(
        &self,
        second: &Collection<(K, B)>,
        third: &Collection<(K, C)>,
    ) -> Collection<(K, (Group<A>, Group<B>, Group<C>))> {
        self.pipeline.composite("CoGroupByKey", || {
            let split = self.group_unions(second, Some(third)).flat_map(|(key, all), out| {
                let (a, b) = (all.pick::<A>(pick::<A, B, C, 0>), all.pick::<B>(pick::<A, B, C, 1>));
                out.emit((key, (a, b, all.pick::<C>(pick::<A, B, C, 2>))));
            });
            split.named("Split")
        })
    }

    fn group_unions<B: Element, C: Element>(
        &self,
        second: &Collection<(K, B)>,
        third: Option<&Collection<(K, C)>>,
    ) -> Collection<(K, Unions<A, B, C>)> {
        let mut unions = vec![
            self.flat_map(|(key, a), out| out.emit((key, (Some(a), (None::<B>, None::<C>))))).named("Tag"),
            second.flat_map(|(key, b), out| out.emit((key, (None::<A>, (Some(b), None::<C>))))).named("Tag"),
        ];
        unions.extend(
            third.map(|third| third.flat_map(|(key, c), out| out.emit((key, (None::<A>, (None::<B>, Some(c))))))),
        );
        self.pipeline.flatten(&unions).group_by_key()
    }
}
