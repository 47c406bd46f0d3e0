//! What an operator reads about a job in a worker's log.

use std::fmt::Debug;

use fresnel_fnapi::{Harness, Launch};
use parking_lot::Mutex;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Metadata, Subscriber};

use super::*;

/// Keeps the values of all events.
#[derive(Default)]
struct Log(Mutex<Vec<String>>);

impl Subscriber for Log {
    fn event(&self, event: &tracing::Event<'_>) {
        event.record(&mut |_: &Field, value: &dyn Debug| self.0.lock().push(format!("{value:?}")));
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("fresnel")
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

struct NoEnvironments;

impl Environments for NoEnvironments {
    fn launch(&self, _: Launch) -> Result<Arc<dyn Harness>, Error> {
        Err(Error("there are none".into()))
    }
}

#[tokio::test]
async fn even_a_job_that_never_launches_is_logged_as_it_starts_and_stops() {
    let log = Arc::<Log>::default();
    let _logging = tracing::subscriber::set_default(log.clone());
    let resources = Resources {
        memory: 0,
        host: None,
        slots: 1,
        free_slots: Arc::new(Semaphore::new(1)),
        spool: Arc::new(Spool::new(0, std::env::temp_dir())),
        environments: Arc::new(NoEnvironments),
        // With no plan there is no artifact to fetch, so this never connects.
        runner: Channel::from_static("http://runner.invalid").connect_lazy(),
    };
    let mailbox = Jobs::default().open("j1");
    mailbox.post.send(Event::Leave);
    run("j1".into(), Start::default(), Arc::new(resources), mailbox, Reports::channel().0).await;
    assert_eq!(*log.0.lock(), ["a job started on this worker", "j1", "a job stopped on this worker", "j1"]);
}
