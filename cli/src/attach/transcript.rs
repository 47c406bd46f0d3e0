//! Which of a job's messages are shown, and when.
//!
//! A failed job's last error is the reason, and belongs at the very end, once. It looks like any error that a
//! function logs, so each error is held back until it is clear that the job goes on.

use fresnel_proto::job::JobMessage;
use fresnel_proto::job::job_message::MessageImportance as Importance;

/// The messages of one job.
#[derive(Default)]
pub(super) struct Transcript {
    held: Option<String>,
}

impl Transcript {
    /// Takes the next message, and returns the lines to show now.
    pub fn push(&mut self, message: JobMessage) -> Vec<String> {
        let importance = message.importance();
        if matches!(importance, Importance::JobMessageDebug | Importance::JobMessageDetailed) {
            return Vec::new();
        }
        let mut lines = Vec::from_iter(self.release());
        match importance {
            Importance::JobMessageError => self.held = Some(message.message_text),
            Importance::JobMessageWarning => lines.push(format!("warning: {}", message.message_text)),
            _ => lines.push(message.message_text),
        }
        lines
    }

    /// Whether an error has yet to be shown.
    pub fn is_holding(&self) -> bool {
        self.held.is_some()
    }

    /// The line for a held error, which the job has outlived.
    pub fn release(&mut self) -> Option<String> {
        self.held.take().map(|error| format!("error: {error}"))
    }

    /// Why the job failed, unless that has been shown.
    pub fn into_failure(self) -> Option<String> {
        self.held
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_keep_their_order_and_the_last_error_is_the_failure() {
        let story = [
            (Importance::JobMessageError, "bad row"),
            (Importance::JobMessageDebug, "detail"),
            (Importance::JobMessageBasic, "hello"),
            (Importance::JobMessageWarning, "retrying"),
            (Importance::JobMessageError, "step failed"),
        ];
        let mut transcript = Transcript::default();
        let shown = story.map(|(importance, text)| {
            let message = JobMessage { importance: importance.into(), message_text: text.into(), ..Default::default() };
            transcript.push(message)
        });
        assert_eq!(shown.concat(), ["error: bad row", "hello", "warning: retrying"]);
        assert_eq!(transcript.into_failure().unwrap(), "step failed");
    }
}
