//! Counts the words of `text-*.txt`. A word is a run of ASCII letters, in lower case.

use fresnel::prelude::*;
use fresnel_examples::Args;

#[fresnel::pipeline]
fn wordcount(p: &Pipeline, args: Args) {
    let mut lower = String::new();
    args.lines(p, "text-*.txt")
        .flat_map(move |line, out| {
            line.clone_into(&mut lower);
            lower.make_ascii_lowercase();
            lower
                .split(|c: char| !c.is_ascii_lowercase())
                .filter(|word| !word.is_empty())
                .for_each(|word| out.emit(word));
        })
        .named("Split words")
        .count_per_element()
        .map(|(word, count)| format!("{word}\t{count}"))
        .write(text::lines(&args.output));
}
