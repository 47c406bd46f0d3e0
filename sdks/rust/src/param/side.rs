//! Whole collections that a function can consult, through [`with_side`](crate::Collection::with_side).
//!
//! The function waits until they are complete. If one is windowed, an element sees the earliest of its windows that
//! ends no sooner than the element's own.

use std::marker::PhantomData;
use std::rc::Rc;

use foldhash::fast::FixedState;
use fresnel_model::window::WindowFn;
use hashbrown::HashMap;

use super::Param;
use crate::exec::{Socket, scope};
use crate::graph::{CollectionId, Needs, side_tag};
use crate::guest::bindings::fresnel::sdk::host::SideRead;
use crate::{AsElement, Collection, Element, Error, Group, Key, Result, Values, Window};

/// What a cached entry costs beyond its bytes.
const ENTRY_BYTES: usize = 96;

/// A side input, or a tuple of them.
pub trait SideInput: Param {}

/// The one element of a collection, which the function receives as a view.
pub struct Singleton<T>(Side, Option<Rc<T>>);

/// All the elements of a collection, which the function receives as [`Values`].
pub struct Iterable<T>(Side, PhantomData<fn() -> T>);

/// A collection of pairs, which the function receives as a [`Lookup`].
pub struct Map<K, V>(Side, PhantomData<fn() -> (K, V)>);

#[derive(Clone, Copy)]
struct Side {
    collection: CollectionId,
    windows: WindowFn,
}

impl<T: Element> Collection<T> {
    fn side(&self) -> Side {
        Side { collection: self.id, windows: self.windowing().function }
    }

    /// As a side input with exactly one element in each window. Any other number fails the step that reads it.
    pub fn as_singleton(&self) -> Singleton<T> {
        Singleton(self.side(), None)
    }

    /// As a side input with at most one element in each window, and `default` where it has none.
    pub fn as_singleton_or(&self, default: impl AsElement<Element = T>) -> Singleton<T> {
        Singleton(self.side(), Some(Rc::new(default.to_element())))
    }

    /// As a side input that is read through.
    pub fn as_iterable(&self) -> Iterable<T> {
        Iterable(self.side(), PhantomData)
    }
}

impl<K: Key, V: Element> Collection<(K, V)> {
    /// As a side input that is looked up by key.
    pub fn as_map(&self) -> Map<K, V> {
        Map(self.side(), PhantomData)
    }
}

/// Reads one side input, keeping what it can so that most elements never call the harness.
pub struct Reader<T> {
    windows: WindowFn,
    /// Its `window` is that of the current element.
    request: SideRead,
    main_window: Option<Window>,
    /// By encoded window and key. `None` stands for values that are too large to keep.
    cache: HashMap<Vec<u8>, Option<Group<T>>, FixedState>,
    cache_key: Vec<u8>,
    cached_bytes: usize,
    max_bytes: usize,
}

impl<T: Element> Reader<T> {
    fn new(side: Side, socket: &Socket, sides: &mut usize) -> Self {
        *sides += 1;
        Self {
            windows: side.windows,
            request: SideRead { step: socket.step, tag: side_tag(*sides - 1), window: Vec::new(), key: None },
            main_window: None,
            cache: HashMap::default(),
            cache_key: Vec::new(),
            cached_bytes: 0,
            max_bytes: socket.table_bytes,
        }
    }

    /// Turns to the current element's window, and tells whether that is another than before.
    #[inline]
    fn follow_window(&mut self) -> Result<bool> {
        let main = if self.windows == WindowFn::Global { Window::GLOBAL } else { scope::stamp().window };
        if self.main_window == Some(main) {
            return Ok(false);
        }
        let unmapped = "a side input in fixed or sliding windows needs a main input that is windowed too";
        let window = self.windows.side_window(main).ok_or(unmapped)?;
        self.request.window.clear();
        self.windows.coding().encode(window, &mut self.request.window);
        self.main_window = Some(main);
        Ok(true)
    }

    /// The values in the current window, under the key that `encode_key` writes, if it writes one.
    fn values(&mut self, encode_key: impl FnOnce(&mut Vec<u8>)) -> Values<'_, T> {
        self.cache_key.clone_from(&self.request.window);
        encode_key(&mut self.cache_key);
        let key = &self.cache_key[self.request.window.len()..];
        if self.cache.get(&self.cache_key).is_none_or(Option::is_none) {
            self.request.key = (!key.is_empty()).then(|| key.into());
            if !self.cache.contains_key(&self.cache_key) {
                let values = Values::of_side(&self.request).load_within(self.max_bytes / 2);
                let size = ENTRY_BYTES + key.len() + values.as_ref().map_or(0, Group::size);
                if self.cached_bytes + size > self.max_bytes {
                    self.cache.clear();
                    self.cached_bytes = 0;
                }
                self.cached_bytes += size;
                self.cache.insert(self.cache_key.clone(), values);
            }
        }
        self.cache[&self.cache_key].as_ref().map_or(Values::of_side(&self.request), Group::as_view)
    }
}

/// The values of a [`Map`] in the current window.
pub struct Lookup<K, V>(Reader<V>, PhantomData<fn() -> K>);

impl<K: Key, V: Element> Lookup<K, V> {
    /// A copy of the key's value. A key with several fails the step: use [`get_all`](Self::get_all) for those.
    pub fn get(&mut self, key: impl AsElement<Element = K>) -> Option<V> {
        only(self.get_all(key), "a key of the side input has more than one value").unwrap_or_else(|error| {
            scope::fail(&*error);
            None
        })
    }

    /// All the key's values.
    pub fn get_all(&mut self, key: impl AsElement<Element = K>) -> Values<'_, V> {
        self.0.values(|out| K::encode(key.as_view(), out))
    }
}

fn only<T: Element>(values: Values<'_, T>, several: &str) -> Result<Option<T>> {
    let mut values = values.iter();
    let first = values.next();
    if values.next().is_some() { Err(Error::from(several)) } else { Ok(first) }
}

impl<T> Clone for Singleton<T> {
    fn clone(&self) -> Self {
        Self(self.0, self.1.clone())
    }
}

impl<T> Clone for Iterable<T> {
    fn clone(&self) -> Self {
        Self(self.0, PhantomData)
    }
}

impl<K, V> Clone for Map<K, V> {
    fn clone(&self) -> Self {
        Self(self.0, PhantomData)
    }
}

impl<T: Element> SideInput for Singleton<T> {}
impl<T: Element> SideInput for Iterable<T> {}
impl<K: Key, V: Element> SideInput for Map<K, V> {}

impl<T: Element> Param for Singleton<T> {
    type View<'a> = T::View<'a>;
    /// With the current window's element, and the default.
    type Held = (Reader<T>, Option<T>, Option<Rc<T>>);

    fn declare(&self, needs: &mut Needs) {
        needs.sides.push((self.0.collection, false));
    }

    fn hold(&self, socket: &Socket, sides: &mut usize) -> Self::Held {
        (Reader::new(self.0, socket, sides), None, self.1.clone())
    }

    #[inline]
    fn view((reader, current, default): &mut Self::Held) -> Result<T::View<'_>> {
        if reader.follow_window()? {
            *current = only(reader.values(|_| {}), "a singleton side input has more than one element")?;
        }
        let empty = "a singleton side input is empty: `as_singleton_or` gives it a default";
        Ok(current.as_ref().or(default.as_deref()).ok_or(empty)?.as_view())
    }
}

impl<T: Element> Param for Iterable<T> {
    type View<'a> = Values<'a, T>;
    type Held = Reader<T>;

    fn declare(&self, needs: &mut Needs) {
        needs.sides.push((self.0.collection, false));
    }

    fn hold(&self, socket: &Socket, sides: &mut usize) -> Self::Held {
        Reader::new(self.0, socket, sides)
    }

    fn view(reader: &mut Self::Held) -> Result<Values<'_, T>> {
        reader.follow_window()?;
        Ok(reader.values(|_| {}))
    }
}

impl<K: Key, V: Element> Param for Map<K, V> {
    type View<'a> = &'a mut Lookup<K, V>;
    type Held = Lookup<K, V>;

    fn declare(&self, needs: &mut Needs) {
        needs.sides.push((self.0.collection, true));
    }

    fn hold(&self, socket: &Socket, sides: &mut usize) -> Self::Held {
        Lookup(Reader::new(self.0, socket, sides), PhantomData)
    }

    fn view(lookup: &mut Self::Held) -> Result<Self::View<'_>> {
        lookup.0.follow_window()?;
        Ok(lookup)
    }
}
