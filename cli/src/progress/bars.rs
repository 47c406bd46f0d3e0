//! Progress on a terminal: a headline, and a bar for each active stage.

use std::collections::BTreeMap;
use std::time::Duration;

use fresnel_proto::fresnel::JobStatus;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use super::{headline, is_active, percent};
use crate::{console, format};

const HEADLINE: &str = "{spinner:.cyan} {wide_msg}";
const STAGE: &str = "  {bar:24.cyan/dim} {pos:>3}%  {prefix:>10} out  {wide_msg}";

/// The lines that are redrawn. There are none until the first update, so a short job draws nothing.
#[derive(Default)]
pub struct Bars {
    screen: MultiProgress,
    headline: Option<ProgressBar>,
    stages: BTreeMap<usize, ProgressBar>,
}

impl Bars {
    pub(super) fn update(&mut self, status: &JobStatus) {
        if status.state == "DONE" {
            return;
        }
        let elapsed = format::duration(Duration::from_millis(status.elapsed_millis));
        let top = self.headline.get_or_insert_with(|| add_line(&self.screen, HEADLINE));
        top.set_message(label(&format!("{elapsed}  {}", headline(status))));
        top.tick();

        for (index, stage) in status.stages.iter().enumerate() {
            if is_active(stage) {
                let bar = self.stages.entry(index).or_insert_with(|| add_line(&self.screen, STAGE));
                bar.set_message(label(&stage.name));
                bar.set_prefix(format::bytes(stage.counts.unwrap_or_default().output_bytes));
                bar.set_position(percent(stage));
            } else if let Some(bar) = self.stages.remove(&index) {
                bar.finish_and_clear();
                self.screen.remove(&bar);
            }
        }
    }

    pub(super) fn print(&self, line: &str) {
        self.screen.suspend(|| console::err(line));
    }
}

fn add_line(screen: &MultiProgress, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    screen.add(ProgressBar::new(100).with_style(style.progress_chars("━╸─")).with_finish(ProgressFinish::AndClear))
}

/// indicatif writes to the terminal itself, so its text is escaped on the way in.
fn label(text: &str) -> String {
    format::one_line(&console::escape(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_templates_parse() {
        assert!([HEADLINE, STAGE].iter().all(|template| ProgressStyle::with_template(template).is_ok()));
    }
}
