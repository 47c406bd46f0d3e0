//! One story for each pass, and for each reason to break a stage.

use fresnel_model::coder::Coder;
use fresnel_model::transform::Operation;
use fresnel_model::window::WindowFn;
use fresnel_model::windowing::{OutputTime, Windowing};
use fresnel_proto::fresnel::Feed;
use fresnel_proto::pipeline::{Trigger, trigger};
use insta::assert_snapshot;

use super::builder::{opaque, spec};
use super::check;

#[test]
fn a_chain_and_its_branches_share_a_stage() {
    let plan = check(|p| {
        p.map("Parse", "Start").also("bad");
        p.map("Keep", "Parse");
        p.map("Format", "Keep");
        p.map("Log", "bad");
        p.composite("Inner", &["Keep", "Format"]);
        p.composite("Outer", &["Parse", "Inner"]);
    });
    assert_snapshot!(plan, @"
    stage 0: Parse .. Format
      feed     an impulse
      steps    Parse
               Log <- Parse[bad]
               Keep <- Parse[out]
               Format
    ");
}

#[test]
fn grouping_and_state_break() {
    let plan = check(|p| {
        p.map("Key", "Start");
        p.group("Group", "Key");
        p.map("Sum", "Group");
        p.map("Dedupe", "Key").stateful();
        p.map("Format", "Dedupe");
    });
    assert_snapshot!(plan, @"
    stage 0: Key
      feed     an impulse
      steps    Key
      sends    Key -> stage 1, stage 2

    stage 1: Sum
      feed     groups, from stage 0
      break    Group gathers each key's values
      steps    Sum

    stage 2: Dedupe .. Format
      feed     elements by key, from stage 0
      break    Dedupe keeps state for each key
      steps    Dedupe
               Format
    ");
}

#[test]
fn a_reshuffle_is_primitive_even_as_a_composite() {
    let plan = check(|p| {
        p.map("Key", "Start");
        p.step("Inside", Operation::Flatten, &["missing"]);
        p.reshuffle("Spread", "Key").containing(&["Inside"]);
        p.map("Work", "Spread");
    });
    assert_snapshot!(plan, @"
    stage 0: Key
      feed     an impulse
      steps    Key
      sends    Key -> stage 1

    stage 1: Work
      feed     dealt elements, from stage 0
      break    Spread spreads elements over the workers
      steps    Work
    ");
}

#[test]
fn a_splittable_function_is_expanded() {
    let plan = check(|p| {
        p.create("Config");
        p.map("Read", "Start").splittable().side("Config");
        p.map("Parse", "Read");
    });
    assert_snapshot!(plan, @"
    stage 0: Config
      feed     an impulse
      steps    Config
      sends    Config -> view 0

    stage 1: Read/Pair .. Read/SplitAndSize
      feed     an impulse
      waits    for view 0 (Config), from stage 0
      steps    Read/Pair
               Read/SplitAndSize
      sends    Read/SplitAndSize -> stage 2

    stage 2: Read .. Parse
      feed     splits, from stage 1
      break    Read is splittable, so the workers share its work
      waits    for view 0 (Config), from stage 0
      steps    Read
               Parse
    ");
}

#[test]
fn a_combiner_is_lifted() {
    let plan = check(|p| {
        p.map("Key", "Start");
        p.combine("Sum", "Key");
        p.map("Format", "Sum");
    });
    assert_snapshot!(plan, @"
    stage 0: Key .. Sum/Precombine
      feed     an impulse
      steps    Key
               Sum/Precombine
      sends    Sum/Precombine -> stage 1

    stage 1: Sum/Merge .. Format
      feed     groups, from stage 0
      break    Sum/GroupByKey gathers each key's values
      steps    Sum/Merge
               Sum/Extract
               Format
    ");
}

#[test]
fn a_combiner_that_needs_its_inputs_times_is_not_lifted() {
    let plan = check(|p| {
        p.map("Key", "Start")
            .windowing(Windowing { output_time: OutputTime::Earliest, ..Windowing::new(WindowFn::Global) });
        p.combine("Sum", "Key");
    });
    assert_snapshot!(plan, @"
    stage 0: Key
      feed     an impulse
      steps    Key
      sends    Key -> stage 1

    stage 1: Sum/Values
      feed     groups, from stage 0
      break    Sum/Group gathers each key's values
      steps    Sum/Values
    ");
}

#[test]
fn a_combiner_with_a_side_input_is_not_lifted() {
    let plan = check(|p| {
        p.map("Key", "Start");
        p.combine("Sum", "Key").transform(|sum| drop(sum.inputs.insert("side".into(), "Start".into())));
    });
    assert_snapshot!(plan, @"
    stage 0: Key
      feed     an impulse
      steps    Key
      sends    Key -> stage 1

    stage 1: Sum/Values
      feed     groups, from stage 0
      break    Sum/Group gathers each key's values
      steps    Sum/Values
    ");
}

#[test]
fn a_composite_that_cannot_be_taken_whole_falls_back_to_its_children() {
    let always = Some(Trigger { trigger: Some(trigger::Trigger::Always(Default::default())) });
    let plan = check(|p| {
        p.map("Key", "Start");
        p.map("Eager", "Start").strategy(|strategy| strategy.trigger = always);
        p.combine("Triggered", "Eager");
        p.combine("Homeless", "Key").environment("");
        p.combine("Leaky", "Key").transform(|sum| drop(sum.outputs.insert("more".into(), "Leaky/Group".into())));
    });
    assert!(["Triggered", "Homeless", "Leaky"].iter().all(|name| plan.contains(&format!("{name}/Values"))), "{plan}");
}

#[test]
fn a_flatten_and_its_readers_sink_into_each_producer() {
    let plan = check(|p| {
        p.create("A");
        p.create("B");
        p.flatten("Both", &["A", "B", "B"]);
        p.map("Key", "Both");
        p.map("Dedupe", "Key").stateful();
    });
    assert_snapshot!(plan, @"
    stage 0: A .. Key
      feed     an impulse
      steps    A
               Both
               Key
      sends    Key -> stage 2

    stage 1: B .. Key
      feed     an impulse
      steps    B
               Both <- B, B
               Key
      sends    Key -> stage 2

    stage 2: Dedupe
      feed     elements by key, from stages 0, 1
      break    Dedupe keeps state for each key
      steps    Dedupe
    ");
}

#[test]
fn a_flatten_of_nothing_has_no_senders() {
    let plan = check(|p| {
        p.flatten("Nothing", &[]);
        p.map("Map", "Nothing");
        p.group("Group", "Nothing");
        p.map("Sum", "Group").side("Nothing");
    });
    assert_snapshot!(plan, @"
    stage 0: Map
      feed     local elements, from no stage
      break    Map reads a collection that is always empty
      steps    Map

    stage 1: Sum
      feed     groups, from no stage
      break    Group gathers each key's values
      waits    for view 0 (Nothing), from no stage
      steps    Sum
    ");
}

#[test]
fn a_change_of_environment_breaks() {
    let plan = check(|p| {
        p.map("A", "Start");
        p.map("B", "A").environment("other");
        p.map("C", "A").environment("other");
        p.flatten("All", &["A", "B"]);
        p.map("D", "All");
    });
    assert_snapshot!(plan, @"
    stage 0: A .. D
      feed     an impulse
      runs in  environment wasm
      steps    A
               All
               D
      sends    A -> stage 1

    stage 1: B .. All
      feed     local elements, from stage 0
      break    B runs in another environment
      runs in  environment other
      steps    B
               C <- A
               All <- B
      sends    All -> stage 2

    stage 2: D
      feed     local elements, from stage 1
      break    D runs in another environment
      runs in  environment wasm
      steps    D
    ");
}

#[test]
fn a_root_with_readers_in_two_environments_gives_two_stages() {
    let plan = check(|p| {
        p.map("Key", "Start");
        p.group("Group", "Key");
        p.map("Here", "Group");
        p.map("There", "Group").environment("other");
    });
    assert_snapshot!(plan, @"
    stage 0: Key
      feed     an impulse
      runs in  environment wasm
      steps    Key
      sends    Key -> stage 1, stage 2

    stage 1: Here
      feed     groups, from stage 0
      break    Group gathers each key's values
      runs in  environment wasm
      steps    Here

    stage 2: There
      feed     groups, from stage 0
      break    Group gathers each key's values
      runs in  environment other
      steps    There
    ");
}

#[test]
fn a_side_input_from_elsewhere_does_not_break() {
    let plan = check(|p| {
        p.map("Orders", "Start");
        p.create("Prices");
        p.map("Join", "Orders").side("Prices");
    });
    assert_snapshot!(plan, @"
    stage 0: Prices
      feed     an impulse
      steps    Prices
      sends    Prices -> view 0

    stage 1: Orders .. Join
      feed     an impulse
      waits    for view 0 (Prices), from stage 0
      steps    Orders
               Join
    ");
}

#[test]
fn a_side_input_from_downstream_breaks() {
    let plan = check(|p| {
        p.map("Words", "Start");
        p.combine("Total", "Words");
        p.map("Share", "Words").side("Total");
    });
    assert_snapshot!(plan, @"
    stage 0: Words .. Total/Precombine
      feed     an impulse
      steps    Words
               Total/Precombine
      sends    Words -> stage 2
               Total/Precombine -> stage 1

    stage 1: Total/Merge .. Total/Extract
      feed     groups, from stage 0
      break    Total/GroupByKey gathers each key's values
      steps    Total/Merge
               Total/Extract
      sends    Total/Extract -> view 0

    stage 2: Share
      feed     local elements, from stage 0
      break    Share reads a side input that depends on the stage before it
      waits    for view 0 (Total/Extract), from stage 1
      steps    Share
    ");
}

#[test]
fn of_two_stages_that_would_wait_for_each_other_only_one_breaks() {
    let plan = check(|p| {
        p.create("A");
        p.create("B");
        p.map("A with B", "A").side("B");
        p.map("B with A", "B").side("A");
    });
    assert_snapshot!(plan, @"
    stage 0: B
      feed     an impulse
      steps    B
      sends    B -> stage 2, view 1

    stage 1: A .. A with B
      feed     an impulse
      waits    for view 1 (B), from stage 0
      steps    A
               A with B
      sends    A -> view 0

    stage 2: B with A
      feed     local elements, from stage 0
      break    B with A reads a side input that depends on the stage before it
      waits    for view 0 (A), from stage 1
      steps    B with A
    ");
}

#[test]
fn stable_input_waits_for_all_that_does_not_follow_it() {
    let plan = check(|p| {
        p.map("Write", "Start");
        p.map("Publish", "Write").stable();
        p.reshuffle("Spread", "Publish");
        p.map("Notify", "Spread");
        p.map("Clean", "Start").stable().side("Publish");
        p.create("Unrelated");
        p.combine("Sum", "Unrelated");
    });
    assert_snapshot!(plan, @"
    stage 0: Write
      feed     an impulse
      steps    Write
      sends    Write -> stage 3

    stage 1: Unrelated .. Sum/Precombine
      feed     an impulse
      steps    Unrelated
               Sum/Precombine
      sends    Sum/Precombine -> stage 2

    stage 2: Sum/Merge .. Sum/Extract
      feed     groups, from stage 1
      break    Sum/GroupByKey gathers each key's values
      steps    Sum/Merge
               Sum/Extract

    stage 3: Publish
      feed     local elements, from stage 0
      break    Publish needs stable input
      waits    for the end of stages 0 to 2, to have stable input
      steps    Publish
      sends    Publish -> stage 4, view 0

    stage 4: Notify
      feed     dealt elements, from stage 3
      break    Spread spreads elements over the workers
      steps    Notify

    stage 5: Clean
      feed     an impulse
      break    Clean needs stable input
      waits    for view 0 (Publish), from stage 3
               for the end of stages 0 to 2, to have stable input
      steps    Clean
    ");
}

#[test]
fn a_stage_that_only_copies_needs_no_sdk() {
    let plan = check(|p| {
        p.map("Key", "Start");
        p.group("Group", "Key");
        p.reshuffle("Spread", "Group");
        p.map("Sum", "Spread");
    });
    assert_snapshot!(plan, @"
    stage 0: Key
      feed     an impulse
      steps    Key
      sends    Key -> stage 1

    stage 1: Group
      feed     groups, from stage 0
      break    Group gathers each key's values
      runs in  the worker, with no SDK
      sends    Group -> stage 2

    stage 2: Sum
      feed     dealt elements, from stage 1
      break    Spread spreads elements over the workers
      steps    Sum
    ");
}

#[test]
fn a_flatten_that_changes_the_coder_needs_an_sdk() {
    let plan = check(|p| {
        p.map("Key", "Start");
        p.reshuffle("Spread", "Key");
        p.flatten("Recode", &["Spread"]).coder(Coder::kv(Coder::Bytes, Coder::Varint));
        p.map("Dedupe", "Recode").stateful();
    });
    assert_snapshot!(plan, @"
    stage 0: Key
      feed     an impulse
      steps    Key
      sends    Key -> stage 1

    stage 1: Recode
      feed     dealt elements, from stage 0
      break    Spread spreads elements over the workers
      runs in  environment wasm, only to change the coder
      steps    Recode
      sends    Recode -> stage 2

    stage 2: Dedupe
      feed     elements by key, from stage 1
      break    Dedupe keeps state for each key
      steps    Dedupe
    ");
}

#[test]
fn a_coder_is_changed_by_an_sdk_that_knows_both() {
    let plan = check(|p| {
        p.map("Java", "Start").environment("java");
        p.map("Python", "Start").environment("python").coder(opaque("pickle"));
        p.flatten("Mixed", &["Java", "Python"]).coder(opaque("pickle"));
        p.reshuffle("Spread", "Mixed").coder(Coder::Bytes);
        p.map("Use", "Spread").environment("java");
    });
    assert_snapshot!(plan, @"
    stage 0: Java
      feed     an impulse
      runs in  environment java
      steps    Java
      sends    Java -> stage 2

    stage 1: Python .. Spread/Recode[in0]
      feed     an impulse
      runs in  environment python
      steps    Python
               Mixed
               Spread/Recode[in0]
      sends    Spread/Recode[in0] -> stage 3

    stage 2: Mixed/Recode[in0] .. Spread/Recode[in0]
      feed     local elements, from stage 0
      break    Mixed/Recode[in0] runs in another environment
      runs in  environment python
      steps    Mixed/Recode[in0]
               Mixed
               Spread/Recode[in0]
      sends    Spread/Recode[in0] -> stage 3

    stage 3: Use
      feed     dealt elements, from stages 1, 2
      break    Spread spreads elements over the workers
      runs in  environment java
      steps    Use
    ");
}

#[test]
fn stages_that_do_nothing_are_dropped() {
    let plan = check(|p| {
        p.impulse("Unused");
        p.map("Key", "Start");
        p.group("Group", "Key");
        p.reshuffle("Spread", "Group");
    });
    assert_snapshot!(plan, @"
    stage 0: Key
      feed     an impulse
      steps    Key
    ");
}

#[test]
fn a_composite_that_returns_its_input_is_nothing() {
    let plan = check(|p| {
        p.map("Same", "Start").transform(|same| {
            same.spec = spec("example:identity:v1");
            same.outputs = same.inputs.clone();
        });
        p.composite("Empty", &[]);
        p.composite("Python's", &[]).transform(|empty| empty.spec = spec("beam:transform:pickled_python:v1"));
    });
    assert_snapshot!(plan, @"The pipeline has nothing to run.");
}

#[test]
fn a_reshuffle_that_groups_by_the_elements_own_keys_keeps_each_key_together() {
    let feed = |grouped: Coder| {
        let planned = super::planned(|p| {
            p.map("Key", "Start");
            p.map("Wrap", "Key").coder(grouped);
            p.group("Group", "Wrap");
            p.reshuffle("Reshuffle", "Key").containing(&["Wrap", "Group"]);
            p.map("After", "Reshuffle");
        });
        planned.plan.stages[1].feed()
    };
    assert_eq!(feed(Coder::kv(Coder::String, Coder::Double)), Feed::Keyed);
    assert_eq!(feed(Coder::kv(Coder::Varint, Coder::Double)), Feed::Dealt);
    assert_eq!(feed(Coder::kv(Coder::String, Coder::Bytes)), Feed::Dealt);
}
