use super::*;

const STORED: &str = include_str!("format-1.json");

#[test]
fn a_stored_run_is_read_and_written_unchanged() {
    let run = Run::from_json(STORED).unwrap();
    assert_eq!(run.to_json(), STORED);
    let table = "\
kernel spmm, input a.mtx, width 100, dtype f32, threads 2, isa avx2, cache warm
by        entries   median  spread   set-up    first  GFLOP/s  GB/s  gather  of roof    roof  speed-up
backedge  1000000  10.0 ms   20.0%   500 µs  30.0 ms     20.0  8.81    44.8    22.0%  memory
mine.so   1000000  20.0 ms   20.0%  30.0 ns  25.0 ms     10.0  4.40    22.4    11.0%  memory    0.500x
";
    assert!(run.to_string().contains(table), "{run}");
}

#[test]
fn other_text_is_refused() {
    for (text, words) in [
        (STORED.replace("\"format\": 1", "\"format\": 2"), "has format 2"),
        (STORED.replace("\"median_seconds\": 0.02", "\"median_seconds\": 0"), "record 2"),
        (STORED[..STORED.len() / 2].to_owned(), "not the JSON of a run"),
        ("{}".to_owned(), "not the JSON of a run"),
    ] {
        assert_refused(Run::from_json(&text), words);
    }
}

#[test]
fn only_changes_past_the_threshold_and_the_spread_count() {
    let old = Run::from_json(STORED).unwrap();
    for (factor, threshold, verdict) in [
        (0.5, 0.05, Verdict::Faster),
        (2.0, 0.05, Verdict::Slower),
        (2.0, 1.5, Verdict::Same),
        (1.1, 0.05, Verdict::Same),
    ] {
        let mut new = old.clone();
        new.records[0].lower_quartile_seconds *= factor;
        new.records[0].median_seconds *= factor;
        new.records[0].upper_quartile_seconds *= factor;
        new.records.reverse();
        let comparison = old.compare(&new, threshold).unwrap();
        let verdicts = Vec::from_iter(comparison.changes.iter().map(|change| change.verdict));
        assert_eq!(verdicts, [Verdict::Same, verdict]);
        assert!((comparison.geometric_mean - factor.powf(-0.5)).abs() < 1e-12);
    }
    let mut new = old.clone();
    new.records[0].cache = Cache::Cold;
    assert_eq!(old.compare(&new, 0.05).unwrap().unmatched, [1, 1]);
    new.records[1].threads = 1;
    assert_refused(old.compare(&new, 0.05), "share no case");
}
