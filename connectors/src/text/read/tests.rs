//! Texts in, lines out, wherever ranges and blocks fall.

use std::fs::{self, File};
use std::ops::Range;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;
use crate::batch::decode_all;
use crate::file::{Matched, Piece};
use crate::testing::Folder;

fn matched(folder: &Folder, text: impl AsRef<[u8]>) -> Matched {
    let path = folder.path().join("in.txt");
    fs::write(&path, &text).unwrap();
    Matched { path, size: text.as_ref().len() as u64 }
}

fn element(file: &Matched, range: Range<u64>) -> Vec<u8> {
    let mut element = Vec::new();
    SizedPiece(Piece { file: file.clone(), range }).encode_windowed(&mut element);
    element
}

fn next(reader: &mut dyn Reader, limit: usize) -> Result<Vec<String>, Error> {
    let mut batch = vec![0xff];
    let count = reader.read(&mut batch, limit)?;
    let lines = decode_all(&batch, String::decode_windowed)?;
    assert!(count == lines.len() && count <= limit);
    Ok(lines)
}

fn drain(source: &LineSource, element: &[u8]) -> Result<Vec<String>, Error> {
    let (mut reader, mut lines) = (source.open(element)?, Vec::new());
    while let batch @ [_, ..] = &next(&mut *reader, usize::MAX)?[..] {
        lines.extend_from_slice(batch);
    }
    Ok(lines)
}

fn read(file: &Matched, range: Range<u64>) -> Result<Vec<String>, Error> {
    drain(&LineSource::default(), &element(file, range))
}

#[test]
fn untidy_files_read_like_clean_ones_wherever_they_are_cut() {
    let folder = Folder::with(&[]);
    let cases: [(&str, &[&str]); 7] = [
        ("é\n\nb\n", &["é", "", "b"]),
        ("é\r\n\r\nb\r\n", &["é", "", "b"]),
        ("\u{feff}é\n\nb", &["é", "", "b"]),
        ("a\rb\n\u{feff}c", &["a\rb", "\u{feff}c"]),
        ("\u{feff}\n", &[""]),
        ("\u{feff}", &[]),
        ("", &[]),
    ];
    for (text, lines) in cases {
        let file = matched(&folder, text);
        for cut in 0..=file.size {
            assert_eq!([read(&file, 0..cut).unwrap(), read(&file, cut..file.size).unwrap()].concat(), lines);
        }
    }
}

#[test]
fn batches_are_bounded_and_a_line_may_span_blocks() {
    let folder = Folder::with(&[]);
    let text = format!("{}{}\nend\n", "short\n".repeat(30_000), "long".repeat(200_000));
    let file = matched(&folder, &text);
    assert!(read(&file, 0..file.size).unwrap().iter().eq(text.lines()));

    let mut batch = Vec::new();
    LineSource::default().open(&element(&file, 0..file.size)).unwrap().read(&mut batch, usize::MAX).unwrap();
    assert!((BATCH_BYTES..BATCH_BYTES + 20).contains(&batch.len()));
}

#[test]
fn the_last_line_read_is_located_from_the_start_of_the_file() {
    let folder = Folder::with(&[]);
    let file = matched(&folder, "one\ntwo\n\nfour");
    let mut reader = LineSource::default().open(&element(&file, 2..file.size)).unwrap();
    for line in [2, 3, 4, 4] {
        next(&mut *reader, 1).unwrap();
        assert_eq!(reader.locate(), format!("{} line {line}", file.path.display()));
    }
}

#[test]
fn what_is_not_utf8_is_an_error_that_says_where_and_why() {
    let folder = Folder::with(&[]);
    let cases: [(&[u8], &str); 4] = [
        (b"one\ntwo\ncaf\xe9\nfour\n", "in.txt line 3 is not valid UTF-8"),
        (b"one\n\xc3", "in.txt line 2 is not valid UTF-8"),
        (b"\xff\xfea\0\n\0", "line 1 is not valid UTF-8: the file is UTF-16, so convert it to UTF-8 first"),
        (b"\x1f\x8b\x08\0", "the file is compressed with gzip, so decompress it first"),
    ];
    for (bytes, reason) in cases {
        let file = matched(&folder, bytes);
        let Error(message) = read(&file, 0..file.size).unwrap_err();
        assert!(message.ends_with(reason), "{message}");
    }
}

#[test]
fn valid_utf8_that_would_be_misread_is_an_error_too() {
    let folder = Folder::with(&[]);
    for (text, reason) in [
        ("one\rtwo\r", "line 1 ends in a lone CR"),
        ("a\0\n\0b\0\n\0", "the file is UTF-16"),
        ("\0a\0\n\0b\0\n", "the file is UTF-16"),
    ] {
        let file = matched(&folder, text);
        for end in [1, file.size] {
            let Error(message) = read(&file, 0..end).unwrap_err();
            assert!(message.contains(reason), "{message}");
        }
    }
    let file = matched(&folder, "a\0b\0cd\n");
    assert_eq!(read(&file, 0..file.size).unwrap(), ["a\0b\0cd"]);
}

#[test]
fn a_line_may_reach_the_limit_but_not_pass_it() {
    let folder = Folder::with(&[]);
    let source = LineSource(Limits { longest_line: 1 << 20, ..Limits::default() });
    for end in ["", "\n"] {
        let read = |len| {
            let file = matched(&folder, format!("one\n{}{end}", "x".repeat(len)));
            drain(&source, &element(&file, 0..file.size))
        };
        assert_eq!(read(1 << 20).unwrap().len(), 2);
        assert!(read((1 << 20) + 1).unwrap_err().0.ends_with("in.txt line 2 is longer than the limit of 1 MiB"));
    }
}

#[test]
fn a_file_may_grow_but_not_shrink_or_vanish() {
    let folder = Folder::with(&[]);
    let file = matched(&folder, "one\ntw");
    fs::write(&file.path, "one\ntwo\nthree\n").unwrap();
    assert_eq!(read(&file, 0..file.size).unwrap(), ["one", "tw"]);

    let mut opened = LineSource::default().open(&element(&file, 0..file.size)).unwrap();
    File::create(&file.path).unwrap();
    assert!(next(&mut *opened, 1).unwrap_err().0.contains("in.txt has shrunk"));
    assert!(read(&file, 0..file.size).unwrap_err().0.contains("in.txt has shrunk"));

    fs::remove_file(&file.path).unwrap();
    assert!(read(&file, 0..file.size).unwrap_err().0.contains("in.txt has vanished"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_line_is_read_once_however_the_work_is_divided(
        text in vec(select(&["a", "a longer run", "é", "🦀", "\n", "\n", "\r\n", "\r", "\u{feff}"][..]), 0..60),
        cuts in vec(any::<Index>(), 0..4),
        block in 1..24u64,
        moves in vec((any::<bool>(), 1..4usize), 1..20),
    ) {
        let (folder, text) = (Folder::with(&[]), text.concat());
        prop_assume!(text.contains('\n') || !text.contains('\r'));
        let file = matched(&folder, &text);
        let source = LineSource(Limits { block, smallest_split: 1, ..Limits::default() });
        let mut cuts: Vec<_> = cuts.iter().map(|cut| cut.index(text.len() + 1) as u64).chain([0, file.size]).collect();
        cuts.sort();

        // A stack with the earliest range on top, so that lines come out in the file's order.
        let mut pending: Vec<_> = cuts.windows(2).rev().map(|ends| element(&file, ends[0]..ends[1])).collect();
        let (mut lines, mut moves) = (Vec::new(), moves.into_iter().cycle());
        while let Some(mut kept) = pending.pop() {
            let (mut reader, first) = (source.open(&kept)?, lines.len());
            for (split, limit) in &mut moves {
                if split && let Some((primary, residual)) = reader.tracker().split() {
                    kept = primary.into();
                    pending.push(residual.into());
                }
                match next(&mut *reader, limit)? {
                    batch if batch.is_empty() => break,
                    batch => lines.extend(batch),
                }
            }
            prop_assert_eq!(reader.tracker().progress().1, 0.0);
            prop_assert_eq!(drain(&source, &kept)?, &lines[first..], "a retry reads what this attempt did");
        }
        prop_assert_eq!(lines, text.strip_prefix('\u{feff}').unwrap_or(&text).lines().collect::<Vec<_>>());
    }
}
