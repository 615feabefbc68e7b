//! Picks the fields out of a server's log.

use regex_lite::Regex;

fn main() {
    let scale: usize = std::env::args().nth(1).and_then(|word| word.parse().ok()).expect("a number");
    let line =
        |at: usize| format!("10.0.{}.{} GET /page/{}?user=u{} {}\n", at % 7, at % 251, at * 31 % 997, at, 200 + at % 5);
    let log: String = (0..200 * scale).map(line).collect();
    let request = Regex::new(r"(?m)^(\d+\.){3}\d+ [A-Z]+ /\w+/(?<page>\d+)\S* (?<status>20[013])$").expect("a pattern");
    let pages = request.captures_iter(&log).filter_map(|found| found["page"].parse::<usize>().ok());
    println!("{}", pages.sum::<usize>());
}
