//! Times, sizes and tables, for people to read.

use std::time::{Duration, UNIX_EPOCH};

use bytesize::ByteSize;

/// A length of time, with fewer digits the longer it is.
pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{} ms", duration.as_millis()),
        1..60 => format!("{:.1} s", duration.as_secs_f64()),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// Milliseconds since the Unix epoch, as RFC 3339 in UTC.
pub fn timestamp(millis: i64) -> String {
    // The format ends with the year 9999.
    const LAST: i64 = 253_402_300_799_999;
    let time = UNIX_EPOCH + Duration::from_millis(millis.clamp(0, LAST).unsigned_abs());
    humantime::format_rfc3339_millis(time).to_string()
}

/// A number of bytes, in binary units.
pub fn bytes(bytes: u64) -> String {
    ByteSize(bytes).to_string()
}

/// A name that keeps to its line.
pub fn one_line(name: &str) -> String {
    name.replace(['\n', '\t'], " ")
}

/// Rows under a header, in aligned columns.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let body = rows.into_iter().map(|row| row.map(|cell| one_line(&cell)));
    let rows: Vec<_> = [header.map(String::from)].into_iter().chain(body).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let padded = row.iter().zip(widths).map(|(cell, width)| {
            let padding = " ".repeat(width - cell.chars().count());
            format!("{cell}{padding}  ")
        });
        padded.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_lose_precision_as_they_grow() {
        let shown = [85, 2_340, 61_000, 7_380_000].map(|millis| duration(Duration::from_millis(millis)));
        assert_eq!(shown, ["85 ms", "2.3 s", "1 min 1 s", "2 h 3 min"]);
    }

    #[test]
    fn any_timestamp_can_be_shown() {
        assert_eq!(timestamp(86_400_001), "1970-01-02T00:00:00.001Z");
        assert_eq!(timestamp(i64::MAX), "9999-12-31T23:59:59.999Z");
    }

    #[test]
    fn columns_line_up() {
        let rows = [["café au lait", "1"], ["a\nb", "22"]].map(|row| row.map(String::from));
        assert_eq!(table(["NAME", "N"], rows), "NAME          N\ncafé au lait  1\na b           22");
    }
}
