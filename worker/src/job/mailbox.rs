//! How events reach a job's loop.

use std::collections::HashMap;
use std::sync::Arc;

use fresnel_fnapi::Error;
use fresnel_proto::fresnel::{Watermark, command};
use fresnel_storage::Stored;
use tokio::sync::{mpsc, watch};

pub enum Event {
    Command(command::Kind),
    Arrived(Arrival),
    /// The backlog to other workers has eased.
    Drained,
    Failed(Error),
    /// The worker is leaving the cluster.
    Leave,
}

/// A frame from another worker, with its indices not yet checked.
pub enum Arrival {
    Stage { stage: u32, group: u32, batch: Stored },
    View { view: u32, batch: Stored },
    Watermark { sender: u32, watermark: Watermark },
}

/// Sends events to one job. Those for a job that has ended are dropped.
#[derive(Clone)]
pub struct Post(mpsc::UnboundedSender<Event>);

impl Post {
    pub fn send(&self, event: Event) {
        let _ = self.0.send(event);
    }
}

/// A job's end of its events. The job is listed for as long as this lives.
pub struct Mailbox {
    pub post: Post,
    events: mpsc::UnboundedReceiver<Event>,
    jobs: Jobs,
    id: String,
}

impl Mailbox {
    pub async fn next(&mut self) -> Event {
        self.events.recv().await.unwrap_or(Event::Leave)
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        self.jobs.0.send_modify(|jobs| drop(jobs.remove(&self.id)));
    }
}

/// The jobs that a worker is running.
#[derive(Clone, Default)]
pub struct Jobs(Arc<watch::Sender<HashMap<String, Post>>>);

impl Jobs {
    pub fn open(&self, id: &str) -> Mailbox {
        let (sender, events) = mpsc::unbounded_channel();
        self.0.send_modify(|jobs| drop(jobs.insert(id.into(), Post(sender.clone()))));
        Mailbox { post: Post(sender), events, jobs: self.clone(), id: id.into() }
    }

    pub fn tell(&self, id: &str, event: Event) {
        if let Some(post) = self.0.borrow().get(id) {
            post.send(event);
        }
    }

    pub fn tell_all(&self, event: impl Fn() -> Event) {
        self.0.borrow().values().for_each(|post| post.send(event()));
    }

    pub async fn wait_for(&self, id: &str) -> Post {
        let mut jobs = self.0.subscribe();
        loop {
            if let Some(post) = jobs.borrow_and_update().get(id) {
                return post.clone();
            }
            // The sender is ours, so this cannot fail.
            let _ = jobs.changed().await;
        }
    }
}
