//! What is said of each kind of pipeline that cannot run.

use fresnel_model::coder::Coder;
use fresnel_model::transform::Operation;
use fresnel_model::window::WindowFn;
use fresnel_model::windowing::Windowing;
use fresnel_proto::urn::{requirement, side_input, transform};
use insta::assert_snapshot;

use super::builder::spec;
use super::check;

#[test]
fn cycles() {
    let refusal = check(|p| {
        p.map("After", "B");
        p.map("A", "C");
        p.map("B", "A");
        p.map("C", "B");
    });
    assert_snapshot!(
        refusal,
        @r#"transform "B" cannot run: it reads its own output, in the cycle "B" -> "C" -> "A" -> "B""#
    );

    let refusal = check(|p| {
        p.map("A", "Start").side("B");
        p.map("B", "A");
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: it reads its own output, in the cycle "A" -> "B" -> "A""#);

    let refusal = check(|p| {
        for index in 0..10 {
            p.map(&index.to_string(), &((index + 9) % 10).to_string());
        }
    });
    assert_snapshot!(
        refusal,
        @r#"transform "0" cannot run: it reads its own output, in the cycle "0" -> "1" -> "2" -> "3" -> "4" -> "5" -> "6" -> "7" -> 2 more -> "0""#
    );

    let refusal = check(|p| {
        p.composite("Inner", &["Outer"]);
        p.composite("Outer", &["Inner"]);
    });
    assert_snapshot!(refusal, @r#"transform "Outer" cannot run: it contains itself, in a cycle of composites"#);
}

#[test]
fn missing_parts() {
    let refusal = check(|p| {
        p.roots.push("ghost".into());
    });
    assert_snapshot!(refusal, @r#"the pipeline cannot run: it contains the transform "ghost", which is missing"#);

    let refusal = check(|p| {
        p.composite("Outer", &["ghost"]);
    });
    assert_snapshot!(refusal, @r#"transform "Outer" cannot run: it contains the transform "ghost", which is missing"#);

    let refusal = check(|p| {
        p.map("A", "ghost");
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: the collection "ghost" is missing"#);

    let refusal = check(|p| {
        p.map("A", "Start").output(|output| output.coder_id = "ghost".into());
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: in the collection "A", the coder "ghost" is missing"#);

    let refusal = check(|p| {
        p.map("A", "Start").payload(|payload| payload.restriction_coder_id = "ghost".into());
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: the coder "ghost" is missing"#);

    let refusal = check(|p| {
        p.map("A", "Start").output(|output| output.windowing_strategy_id = "ghost".into());
    });
    assert_snapshot!(
        refusal,
        @r#"transform "A" cannot run: in the collection "A", the windowing strategy "ghost" is missing"#
    );

    let refusal = check(|p| {
        p.map("A", "Start").environment("ghost");
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: the environment "ghost" is missing"#);

    let refusal = check(|p| {
        p.map("A", "Start").environment("");
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: it has no environment"#);

    let refusal = check(|p| {
        p.map("A", "Start").side("Start").transform(|a| drop(a.inputs.remove("Start")));
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: its side input "Start" is not among its inputs"#);
}

#[test]
fn collections_without_one_producer() {
    let refusal = check(|p| {
        p.map("A", "Start");
        p.roots.remove(0);
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: nothing produces its input, the collection "Start""#);

    let refusal = check(|p| {
        p.map("A", "Start");
        p.map("B", "Start").also("A");
    });
    assert_snapshot!(refusal, @r#"transform "B" cannot run: it produces the collection "A", and so does "A""#);
}

#[test]
fn unknown_transforms() {
    let refusal = check(|p| {
        p.map("A", "Start").transform(|a| a.spec = spec("example:magic:v1"));
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: its URN "example:magic:v1" is unknown"#);

    let refusal = check(|p| {
        p.map("A", "Start").transform(|a| a.spec = spec("example:sink:v1")).transform(|a| a.outputs.clear());
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: its URN "example:sink:v1" is unknown"#);

    let refusal = check(|p| {
        p.map("A", "Start").transform(|a| a.spec = None);
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: it has neither a URN nor subtransforms"#);

    let refusal = check(|p| {
        p.step("A", Operation::Sink(Default::default()), &["Start"]);
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: only a runner may add a data port"#);
}

#[test]
fn wrong_arity() {
    let refusal = check(|p| {
        p.step("A", Operation::Impulse, &["Start"]);
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: it must have no inputs, and has 1"#);

    let refusal = check(|p| {
        p.step("A", Operation::GroupByKey, &[]);
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: it must have one input, and has 0"#);

    let refusal = check(|p| {
        p.flatten("A", &["Start"]).also("more");
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: it must have one output, and has 2"#);

    let refusal = check(|p| {
        p.map("A", "Start").transform(|a| drop(a.inputs.insert("second".into(), "Start".into())));
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: it must have one main input, and has 2"#);
}

#[test]
fn inputs_that_are_not_pairs() {
    let refusal = check(|p| {
        p.group("A", "Start");
    });
    assert_snapshot!(
        refusal,
        @r#"transform "A" cannot run: grouping needs key-value pairs, and the collection "Start" has another coder"#
    );

    let refusal = check(|p| {
        p.combine("A", "Start");
    });
    assert_snapshot!(
        refusal,
        @r#"transform "A" cannot run: combining needs key-value pairs, and the collection "Start" has another coder"#
    );

    let refusal = check(|p| {
        p.map("A", "Start").stateful();
    });
    assert_snapshot!(
        refusal,
        @r#"transform "A" cannot run: state needs key-value pairs, and the collection "Start" has another coder"#
    );

    let refusal = check(|p| {
        p.map("A", "Start").side_with("Start", side_input::MULTIMAP);
    });
    assert_snapshot!(
        refusal,
        @r#"transform "A" cannot run: the map side input "Start" needs key-value pairs, and the collection "Start" has another coder"#
    );
}

#[test]
fn requirements() {
    let refusal = check(|p| {
        p.requirements = [requirement::STATEFUL, requirement::SPLITTABLE_DOFN, requirement::STABLE_INPUT, "magic"]
            .map(String::from)
            .into();
    });
    assert_snapshot!(refusal, @r#"the pipeline cannot run: the requirement "magic" is unknown"#);

    let refusal = check(|p| {
        p.requirements.push(requirement::FINALIZATION.into());
        p.map("A", "Start").payload(|payload| payload.requests_finalization = true);
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: bundle finalization is not supported in WebAssembly"#);

    let refusal = check(|p| {
        p.map("A", "Start").payload(|payload| payload.requires_time_sorted_input = true);
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: time-sorted input is not supported in WebAssembly"#);

    let refusal = check(|p| {
        p.create("Key");
        p.map("A", "Key").payload(|payload| payload.on_window_expiration_timer_family_spec = "end".into());
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: window expiration callbacks are not supported in WebAssembly"#);

    let refusal = check(|p| {
        p.create("Key");
        p.map("A", "Key").payload(|payload| payload.timer_family_specs = [Default::default()].into());
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: timers are not supported in WebAssembly"#);
}

#[test]
fn windows() {
    let refusal = check(|p| {
        p.map("A", "Start").custom_windows(false, "");
    });
    assert_snapshot!(
        refusal,
        @r#"transform "A" cannot run: the custom window function of the collection "A" is not supported in WebAssembly"#
    );

    let refusal = check(|p| {
        let bytes = Coder::Bytes.intern(&mut p.components.coders);
        p.map("A", "Start").strategy(|strategy| strategy.window_coder_id = bytes);
    });
    assert_snapshot!(
        refusal,
        @r#"transform "A" cannot run: in the collection "A", the coder "coder4" does not encode the window function's windows"#
    );
}

#[test]
fn state_and_side_inputs() {
    let refusal = check(|p| {
        p.map("Key", "Start").windowing(Windowing::new(WindowFn::Sessions { gap: 10 }));
        p.map("A", "Key").stateful();
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: state cannot be kept in windows that merge"#);

    let refusal = check(|p| {
        p.map("Key", "Start");
        p.map("A", "Key").stateful().splittable();
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: a splittable function cannot have state"#);

    let refusal = check(|p| {
        p.create("Side").windowing(Windowing::new(WindowFn::Sessions { gap: 10 }));
        p.map("A", "Start").side("Side");
    });
    assert_snapshot!(refusal, @r#"transform "A" cannot run: its side input "Side" has windows that merge"#);

    let refusal = check(|p| {
        p.map("A", "Start").side_with("Start", "example:sample:v1");
    });
    assert_snapshot!(
        refusal,
        @r#"transform "A" cannot run: its side input "Start" has the unknown access pattern "example:sample:v1""#
    );
}

#[test]
fn what_no_sdk_can_be_left_with() {
    let refusal = |urn, inputs: &[&str]| {
        check(|p| drop(p.flatten("A", inputs).environment("python").transform(|a| a.spec = spec(urn))))
    };
    assert_snapshot!(refusal(transform::TEST_STREAM, &[]), @r#"transform "A" cannot run: TestStream is not supported"#);
    assert!(refusal("beam:transform:read:v1", &[]).contains("the deprecated Read primitive is not supported"));
    assert_snapshot!(
        refusal("example:source:v1", &[]),
        @r#"transform "A" cannot run: its URN "example:source:v1" is unknown, and with no input no SDK can run it"#
    );
    assert_snapshot!(
        refusal("example:join:v1", &["Start", "Start"]),
        @r#"transform "A" cannot run: its URN "example:join:v1" is unknown, so it must have one input, and has 2"#
    );
}
