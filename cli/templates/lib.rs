use fresnel::prelude::*;

/// Counts the words of a text.
#[derive(clap::Parser)]
struct Args {
    /// The files to read, as a path or a glob.
    #[arg(long, default_value = "input.txt")]
    input: String,
    /// How the names of the output files begin.
    #[arg(long, default_value = "out/counts")]
    output: String,
}

#[fresnel::pipeline]
fn count_words(p: &Pipeline, args: Args) {
    p.read(text::lines(&args.input))
        .flat_map(|line, out| line.split_whitespace().for_each(|word| out.emit(word)))
        .count_per_element()
        .map(|(word, count)| format!("{word}\t{count}"))
        .write(text::lines(&args.output));
}
