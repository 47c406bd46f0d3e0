//! Pipelines that the whole-product tests run. They share one module, which is then compiled only once.

mod combining;
mod elementwise;
mod files;
mod grouping;
mod guests;
mod report;
mod retries;
mod side_inputs;
mod stateful;
mod types;
mod windows;

use fresnel::prelude::*;

use crate::report::Report;

/// Runs one test scenario.
#[derive(clap::Parser)]
struct Args {
    #[command(subcommand)]
    scenario: Scenario,
}

/// Makes a subcommand of each function.
macro_rules! scenarios {
    ($($subject:ident: $($name:ident),+;)+) => {
        #[derive(clap::Subcommand)]
        #[command(rename_all = "verbatim")]
        #[allow(non_camel_case_types, reason = "a scenario has one name, so that a search finds its test")]
        enum Scenario {
            copy(files::Copy),
            $($($name,)+)+
        }

        impl Scenario {
            fn build(self, p: &Pipeline, report: &mut Report) {
                match self {
                    Self::copy(copy) => copy.build(p),
                    $($(Self::$name => $subject::$name(p, report),)+)+
                }
            }
        }
    };
}

scenarios! {
    combining: built_in_combiners, global_combiners, custom_combiner, fanout, sum_overflow, many_keys,
        large_accumulators;
    elementwise: create, maps, failing_map, partition, missing_partition, life_cycle, flatten, composites;
    files: two_sinks, slow_read;
    grouping: group_by_key, large_group, co_group, large_co_group;
    guests: prints, panics, traps, recurses, hoards, spins, sleeps, unrepeatable, looks_around;
    retries: recovers, never_recovers;
    side_inputs: side_inputs, empty_singleton, crowded_singleton, windowed_sides, large_sides, side_from_own_stage;
    stateful: value_state, bag_state, state_per_window, long_keys;
    types: structs, enums, serde_values;
    windows: timestamps, fixed_windows, sliding_windows, sessions;
}

#[fresnel::pipeline]
fn scenarios(p: &Pipeline, args: Args) {
    let mut report = Report::default();
    args.scenario.build(p, &mut report);
    report.write(p);
}
