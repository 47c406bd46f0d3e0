//! Which environments are chosen, shared and refused.

use fresnel_proto::pipeline::{
    AnyOfEnvironmentPayload, ApiServiceDescriptor, ArtifactInformation, Environment, ExternalPayload,
};
use fresnel_proto::urn::environment::{ANY_OF, DOCKER, EXTERNAL};
use insta::assert_snapshot;

use super::builder::{environment, program};
use super::invariants::process;
use super::{check, planned};

fn any_of(environments: Vec<Environment>) -> Environment {
    environment(ANY_OF, AnyOfEnvironmentPayload { environments })
}

#[test]
fn a_choice_falls_on_a_pool_and_then_on_a_program() {
    let jar = |name: &str| vec![ArtifactInformation { role_urn: name.into(), ..Default::default() }];
    let chosen = |options| {
        let choice = Environment { dependencies: jar("shared"), capabilities: vec!["all".into()], ..any_of(options) };
        let planned = planned(|p| {
            p.define("choice", choice);
            p.map("A", "Start").environment("choice");
        });
        process(&planned.plan.stages[0]).environments["choice"].clone()
    };
    let endpoint = Some(ApiServiceDescriptor { url: "pool.example:1".into(), authentication: None });
    let pool = environment(EXTERNAL, ExternalPayload { endpoint, ..Default::default() });
    let pool = Environment { dependencies: jar("own"), capabilities: vec!["more".into()], ..pool };

    assert_eq!(chosen(vec![environment(DOCKER, ()), program("boot"), any_of(vec![pool.clone()])]), pool);
    assert_eq!(
        chosen(vec![environment(DOCKER, ()), program("boot")]),
        Environment { dependencies: jar("shared"), capabilities: vec!["all".into()], ..program("boot") }
    );
}

#[test]
fn equal_environments_fuse() {
    let plan = check(|p| {
        p.define("twin", any_of(vec![program("python")]));
        p.map("A", "Start").environment("twin");
        p.map("B", "A").environment("python");
    });
    assert_snapshot!(plan, @"
    stage 0: A .. B
      feed     an impulse
      steps    A
               B
    ");
}

#[test]
fn an_environment_in_which_nothing_runs_is_not_checked() {
    planned(|p| {
        p.environment = "python";
        p.map("Key", "Start").custom_windows(false, "docker");
        p.group("Group", "Key").environment("docker");
        p.map("Sum", "Group");
    });
}

#[test]
fn one_that_cannot_be_started_is_refused_with_advice() {
    let refusal = |environment| {
        check(|p| {
            p.define("bad", environment);
            p.map("A", "Start").environment("bad");
        })
    };
    assert_snapshot!(
        refusal(any_of(vec![environment(DOCKER, ())])),
        @r#"transform "A" cannot run: its environment is a Docker container, which Fresnel does not start; use --environment_type=LOOPBACK or PROCESS (in Java, --defaultEnvironmentType), or --runner=fresnel_beam.FresnelRunner"#
    );
    assert!(refusal(environment("example:env:v1", ())).contains(r#"of type "example:env:v1" are not supported; use"#));
    assert!(refusal(program("")).contains("has no command"));
    assert!(refusal(environment(EXTERNAL, ())).contains("has no address"));

    let refusal = check(|p| {
        p.environment = "python";
        p.map("Key", "Start").custom_windows(true, "docker");
        p.group("Group", "Key");
        p.map("Sum", "Group");
    });
    assert!(refusal.starts_with(r#"transform "Group" cannot run: its windows merge through an SDK, but its env"#));
}
