//! Replacing the connectors that an SDK names with standard transforms.

mod composite;
mod connector;

use std::collections::BTreeMap;
use std::path::Path;

use fresnel_fnapi::Error;
use fresnel_proto::pipeline::{ParDoPayload, Pipeline};
use fresnel_proto::urn::requirement;

use self::composite::{Composite, iterable_side_input};
use self::connector::Connector;
use crate::file::{Commit, Matched, Output, Pattern, Piece, overlap};
use crate::role::{Role, commits_tag};

/// Replaces each connector leaf with a composite of standard transforms in `environment_id`; relative paths resolve
/// against `base`. Adds the pipeline requirements that they need.
///
/// Refuses a malformed configuration, and an output that overlaps an input or another output. The pipeline is then
/// unchanged.
pub fn expand(pipeline: &mut Pipeline, environment_id: &str, base: &Path) -> Result<(), Error> {
    let Some(components) = &mut pipeline.components else { return Ok(()) };
    let base = std::path::absolute(Path::new(".").join(base))
        .map_err(|error| Error(format!("cannot find the working folder: {error}")))?;

    let mut leaves = Vec::new();
    for (id, transform) in &components.transforms {
        let name = &transform.unique_name;
        let connector = Connector::from_proto(transform, components, &base, leaves.len() as u64)
            .map_err(|error| Error(format!("step {name:?}: {error}")))?;
        leaves.extend(connector.map(|connector| Leaf { id: id.clone(), name: name.clone(), connector }));
    }
    refuse_overlaps(&leaves)?;

    // The sinks of a folder share its marker, so the last of them publishes them all.
    let mut folders = BTreeMap::<_, (usize, Vec<_>)>::new();
    for leaf in &leaves {
        if let Connector::WriteText { output, .. } = &leaf.connector {
            folders.entry(output.folder.clone()).or_default().0 += 1;
        }
    }
    for Leaf { id, name, connector } in leaves {
        let mut composite = Composite::new(components, id, name, environment_id);
        let requirement = match connector {
            Connector::ReadText { pattern, lines } => read_text(&mut composite, pattern, &lines),
            Connector::WriteText { lines, output } => {
                let (sinks, written) = folders.entry(output.folder.clone()).or_default();
                written.push((write_text(&mut composite, &lines, &output), output));
                if written.len() < *sinks {
                    continue;
                }
                publish_text(&mut composite, written)
            }
        };
        if !pipeline.requirements.iter().any(|known| known == requirement) {
            pipeline.requirements.push(requirement.into());
        }
    }
    Ok(())
}

struct Leaf {
    id: String,
    name: String,
    connector: Connector,
}

fn refuse_overlaps(leaves: &[Leaf]) -> Result<(), Error> {
    for Leaf { id, name: writer, connector } in leaves {
        let Connector::WriteText { output, .. } = connector else { continue };
        for Leaf { name: other, connector, .. } in leaves.iter().filter(|other| other.id != *id) {
            let conflict = match connector {
                Connector::WriteText { output: theirs, .. } => {
                    output.collides_with(theirs).then(|| format!("steps {writer:?} and {other:?} both write {output}"))
                }
                Connector::ReadText { pattern, .. } => {
                    let file = overlap(pattern, output).map_err(|error| Error(format!("step {other:?}: {error}")))?;
                    file.map(|file| {
                        let harm = if file.exists() { "replace or delete" } else { "feed a rerun with" };
                        format!(
                            "the output of step {writer:?} overlaps the input of step {other:?}: it would {harm} {}",
                            file.display()
                        )
                    })
                }
            };
            if let Some(conflict) = conflict {
                return Err(Error(format!("{conflict}; choose another output prefix")));
            }
        }
    }
    Ok(())
}

/// Impulse → Match → Read. Returns what that requires of a runner.
fn read_text(composite: &mut Composite<'_>, pattern: Pattern, lines: &str) -> &'static str {
    let impulse = composite.impulse("Impulse");
    let files = composite.collection("Match", &Matched::coder());
    composite.par_do("Match", par_do(&Role::MatchFiles(pattern)), &[(MAIN, &impulse)], Some(&files));
    let restriction_coder_id = composite.coder(&Piece::range_coder());
    let read = ParDoPayload { restriction_coder_id, ..par_do(&Role::ReadLines) };
    composite.par_do("Read", read, &[(MAIN, &files)], Some(lines));
    requirement::SPLITTABLE_DOFN
}

/// Impulse → Check; lines → Write. Returns the id of the commit records.
fn write_text(composite: &mut Composite<'_>, lines: &str, output: &Output) -> String {
    let impulse = composite.impulse("Start check");
    composite.par_do("Check", par_do(&Role::CheckOutput(output.clone())), &[(MAIN, &impulse)], None);

    let commits = composite.collection("Write", &Commit::coder());
    composite.par_do("Write", par_do(&Role::WriteLines(output.clone())), &[(MAIN, lines)], Some(&commits));
    commits
}

/// Impulse → Publish, for the commit records of each output in a folder. Returns what that requires of a runner.
fn publish_text(composite: &mut Composite<'_>, written: &[(String, Output)]) -> &'static str {
    // The records are side inputs, not the main one, so that Publish runs even when there are none.
    let impulse = composite.impulse("Start publish");
    let sides: Vec<_> = written.iter().map(|(commits, output)| (commits_tag(output), commits.as_str())).collect();
    let publish = ParDoPayload {
        side_inputs: sides.iter().map(|(tag, _)| (tag.clone(), iterable_side_input())).collect(),
        requires_stable_input: true,
        ..par_do(&Role::PublishLines(written.iter().map(|(_, output)| output.clone()).collect()))
    };
    let mut inputs = vec![(MAIN, impulse.as_str())];
    inputs.extend(sides.iter().map(|(tag, commits)| (tag.as_str(), *commits)));
    composite.par_do("Publish", publish, &inputs, None);
    requirement::STABLE_INPUT
}

/// The tag of a step's main input.
const MAIN: &str = "in";

fn par_do(role: &Role) -> ParDoPayload {
    ParDoPayload { do_fn: Some(role.to_proto()), ..Default::default() }
}

#[cfg(test)]
mod tests;
