//! Counts the words of `text-*.txt`. A word is a run of ASCII letters, in lower case.

use fresnel::prelude::*;
use fresnel_examples::Args;

/// The runs of lower-case ASCII letters in a text.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = &text[text.bytes().position(|byte| byte.is_ascii_lowercase())?..];
        let word;
        (word, text) = text.split_at(text.bytes().take_while(u8::is_ascii_lowercase).count());
        Some(word)
    })
}

#[fresnel::pipeline]
fn wordcount(p: &Pipeline, args: Args) {
    let mut lower = String::new();
    args.lines(p, "text-*.txt")
        .flat_map(move |line, out| {
            line.clone_into(&mut lower);
            lower.make_ascii_lowercase();
            words(&lower).for_each(|word| out.emit(word));
        })
        .named("Split words")
        .count_per_element()
        .map(|(word, count)| format!("{word}\t{count}"))
        .write(text::lines(&args.output));
}
