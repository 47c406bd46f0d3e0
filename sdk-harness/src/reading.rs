//! How far a source bundle has come through its restrictions, and where it will stop.

use std::sync::Arc;

use fresnel_connectors::Tracker;
use fresnel_fnapi::Split;

/// The bundle's thread and the control channel share this behind a lock.
#[derive(Default)]
pub struct Reading {
    /// How many input elements have been begun.
    begun: usize,
    /// How many will be, if the bundle has been split.
    stop: Option<usize>,
    current: Option<Arc<dyn Tracker>>,
    finished_size: f64,
}

impl Reading {
    /// Claims the next input element, unless it has been given away.
    pub fn begin(&mut self) -> bool {
        let mine = self.stop.is_none_or(|stop| self.begun < stop);
        self.begun += usize::from(mine);
        mine
    }

    pub fn track(&mut self, tracker: Arc<dyn Tracker>) {
        self.current = Some(tracker);
    }

    pub fn end(&mut self) {
        self.finished_size = self.progress();
        self.current = None;
    }

    pub fn progress(&self) -> f64 {
        self.finished_size + self.current.as_ref().map_or(0.0, |tracker| tracker.progress().0)
    }

    /// Gives up whole elements while any are waiting, and only then cuts the one being read.
    pub fn split(&mut self, elements: usize) -> Option<Split> {
        let stop = self.stop.unwrap_or(elements);
        let spoken_for = self.begun.max(1);
        if stop > spoken_for {
            let kept = spoken_for + (stop - spoken_for) / 2;
            self.stop = Some(kept);
            return Some(Split { kept, given_from: kept, primaries: Vec::new(), residuals: Vec::new() });
        }
        let (primary, residual) = self.current.as_ref()?.split()?;
        Some(Split {
            kept: self.begun - 1,
            given_from: self.begun,
            primaries: vec![primary],
            residuals: vec![residual],
        })
    }
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;

    use super::*;

    struct Halves;

    impl Tracker for Halves {
        fn progress(&self) -> (f64, f64) {
            (3.0, 5.0)
        }

        fn split(&self) -> Option<(Bytes, Bytes)> {
            Some(("front".into(), "back".into()))
        }
    }

    #[test]
    fn waiting_elements_are_given_up_before_the_current_one_is_cut() {
        let mut reading = Reading::default();
        assert_eq!(reading.split(1), None);
        assert!(reading.begin());
        reading.track(Arc::new(Halves));
        let whole = |kept| Split { kept, given_from: kept, primaries: vec![], residuals: vec![] };
        assert_eq!(reading.split(5), Some(whole(3)));
        assert_eq!(reading.split(3), Some(whole(2)));

        reading.end();
        assert!(reading.begin());
        reading.track(Arc::new(Halves));
        assert_eq!(reading.progress(), 6.0);
        assert_eq!(
            reading.split(2),
            Some(Split { kept: 1, given_from: 2, primaries: vec!["front".into()], residuals: vec!["back".into()] })
        );

        reading.end();
        assert_eq!(reading.split(2), None);
        assert!(!reading.begin());
    }
}
