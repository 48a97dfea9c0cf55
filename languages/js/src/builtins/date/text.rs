//! Dates as text, in both directions.

use super::time::{
    self, DATE, Fields, HOURS, MILLISECONDS, MINUTES, MONTH, SECONDS, WEEKDAY, YEAR,
};

const WEEKDAYS: [&str; 7] = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
/// The zones that dates in mail and HTTP headers name, with their hours ahead of UTC.
const ZONES: [(&str, f64); 12] = [
    ("Z", 0.0),
    ("UT", 0.0),
    ("UTC", 0.0),
    ("GMT", 0.0),
    ("EST", -5.0),
    ("EDT", -4.0),
    ("CST", -6.0),
    ("CDT", -5.0),
    ("MST", -7.0),
    ("MDT", -6.0),
    ("PST", -8.0),
    ("PDT", -7.0),
];

fn names(fields: Fields) -> (&'static str, &'static str, String) {
    let sign = if fields[YEAR] < 0.0 { "-" } else { "" };
    (
        WEEKDAYS[fields[WEEKDAY] as usize],
        MONTHS[fields[MONTH] as usize],
        format!("{sign}{:04}", fields[YEAR].abs()),
    )
}

fn clock(fields: Fields) -> String {
    format!("{:02}:{:02}:{:02}", fields[HOURS], fields[MINUTES], fields[SECONDS])
}

pub fn local_date(time: f64) -> String {
    let fields = time::split(time::to_local(time));
    let (weekday, month, year) = names(fields);
    format!("{weekday} {month} {:02} {year}", fields[DATE])
}

pub fn local_time(time: f64) -> String {
    let minutes = (time::offset(time) / 60_000.0) as i32;
    let (sign, hours, minutes) =
        (if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60);
    format!("{} GMT{sign}{hours:02}{minutes:02}", clock(time::split(time::to_local(time))))
}

pub fn local(time: f64) -> String {
    format!("{} {}", local_date(time), local_time(time))
}

pub fn utc(time: f64) -> String {
    let fields = time::split(time);
    let (weekday, month, year) = names(fields);
    format!("{weekday}, {:02} {month} {year} {} GMT", fields[DATE], clock(fields))
}

/// The Date Time String Format of a valid time value.
pub fn iso(time: f64) -> Option<String> {
    let fields = time.is_finite().then(|| time::split(time))?;
    let year = if (0.0..10_000.0).contains(&fields[YEAR]) {
        format!("{:04}", fields[YEAR])
    } else {
        format!("{:+07}", fields[YEAR])
    };
    Some(format!(
        "{year}-{:02}-{:02}T{}.{:03}Z",
        fields[MONTH] + 1.0,
        fields[DATE],
        clock(fields),
        fields[MILLISECONDS]
    ))
}

struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn eat(&mut self, expected: char) -> bool {
        self.0.strip_prefix(expected).inspect(|rest| self.0 = rest).is_some()
    }

    fn run(&mut self, selects: fn(char) -> bool) -> &'a str {
        let run;
        (run, self.0) = self.0.split_at(self.0.find(|c| !selects(c)).unwrap_or(self.0.len()));
        run
    }

    fn digits(&mut self) -> &'a str {
        self.run(|c| c.is_ascii_digit())
    }

    fn fixed(&mut self, count: usize) -> Option<f64> {
        Some(self.digits()).filter(|digits| digits.len() == count)?.parse().ok()
    }

    fn sign(&mut self) -> Option<f64> {
        if self.eat('+') { Some(1.0) } else { self.eat('-').then_some(-1.0) }
    }

    /// Reads the minutes, seconds and fraction that follow the hours and their colon.
    fn clock(&mut self, fields: &mut Fields) -> Option<()> {
        fields[MINUTES] = self.fixed(2)?;
        if self.eat(':') {
            fields[SECONDS] = self.fixed(2)?;
            if self.eat('.') {
                fields[MILLISECONDS] =
                    format!("{:0<3.3}", Some(self.digits()).filter(|it| !it.is_empty())?)
                        .parse()
                        .ok()?;
            }
        }
        Some(())
    }

    /// The milliseconds of `HH:mm`, `HHmm` or `HH`.
    fn offset(&mut self) -> Option<f64> {
        let digits = self.digits();
        let number: f64 = digits.parse().ok()?;
        let (hours, minutes) = match digits.len() {
            4 => ((number / 100.0).floor(), number % 100.0),
            _ => (number, if self.eat(':') { self.fixed(2)? } else { 0.0 }),
        };
        (hours < 24.0 && minutes < 60.0).then_some((hours * 60.0 + minutes) * 60_000.0)
    }
}

/// The time value of fields that are in range, at an offset from UTC or else in local time.
fn validated(fields: Fields, offset: Option<f64>) -> Option<f64> {
    let is_midnight = fields[HOURS] == 24.0 && fields[MINUTES..=MILLISECONDS] == [0.0; 3];
    let is_valid = (0.0..12.0).contains(&fields[MONTH])
        && (1.0..=31.0).contains(&fields[DATE])
        && (fields[HOURS] < 24.0 || is_midnight)
        && fields[MINUTES].max(fields[SECONDS]) < 60.0;
    is_valid.then(|| {
        offset.map_or_else(
            || time::from_local(time::join(fields)),
            |offset| time::join(fields) - offset,
        )
    })
}

fn parse_iso(text: &str) -> Option<f64> {
    let (mut text, mut fields, mut offset) = (Scanner(text), Fields::default(), Some(0.0));
    fields[YEAR] = match text.sign() {
        Some(sign) => Some(sign * text.fixed(6)?).filter(|&year| year != 0.0 || sign > 0.0)?,
        None => text.fixed(4)?,
    };
    fields[MONTH] = if text.eat('-') { text.fixed(2)? - 1.0 } else { 0.0 };
    fields[DATE] = if text.eat('-') { text.fixed(2)? } else { 1.0 };
    if text.eat('T') || text.eat(' ') {
        fields[HOURS] = text.fixed(2).filter(|_| text.eat(':'))?;
        text.clock(&mut fields)?;
        offset = match text.sign() {
            Some(sign) => Some(sign * text.offset()?),
            None => text.eat('Z').then_some(0.0),
        };
    }
    validated(fields, offset).filter(|_| text.0.is_empty())
}

/// Reads what `toString` and `toUTCString` write, and similar forms such as `1/31/2000 3:04 PM`.
fn parse_informal(text: &str) -> Option<f64> {
    let (mut text, mut fields) = (Scanner(text), Fields::default());
    let (mut numbers, mut month, mut offset, mut has_clock) = (Vec::new(), None, None, false);
    while !text.run(|c| " ,/.".contains(c)).is_empty() || !text.0.is_empty() {
        let word = text.run(|c| c.is_ascii_alphabetic()).to_ascii_uppercase();
        let starts_with = |name: &&str| word.starts_with(&name.to_ascii_uppercase());
        if text.0.is_empty() && word.is_empty() || word.is_empty() && text.eat('(') {
            break;
        } else if let Some(index) = MONTHS.iter().position(starts_with) {
            month = Some(index as f64);
        } else if let Some((_, hours)) = ZONES.iter().find(|(name, _)| *name == word) {
            offset = Some(hours * 3_600_000.0);
        } else if word == "AM" || word == "PM" {
            fields[HOURS] = fields[HOURS] % 12.0 + if word == "PM" { 12.0 } else { 0.0 };
        } else if !word.is_empty() {
            WEEKDAYS.iter().position(starts_with)?;
        } else if let (true, Some(sign)) = (has_clock, Scanner(text.0).sign()) {
            text.sign();
            offset = Some(sign * text.offset()?);
        } else {
            let number = text.sign().filter(|_| month.is_some()).unwrap_or(1.0)
                * text.digits().parse::<f64>().ok()?;
            if text.eat(':') {
                (fields[HOURS], has_clock) = (number, true);
                text.clock(&mut fields)?;
            } else {
                numbers.push(number);
            }
        }
    }
    [fields[YEAR], fields[MONTH], fields[DATE]] = match (month, &numbers[..]) {
        (Some(month), &[year, date]) if year > 31.0 => [year, month, date],
        (Some(month), &[date, year]) => [year, month, date],
        (None, &[year, month, date]) if year > 31.0 => [year, month - 1.0, date],
        (None, &[month, date, year]) => [year, month - 1.0, date],
        _ => return None,
    };
    validated(fields, offset)
}

pub fn parse(text: &str) -> f64 {
    let is_extended_year = text.starts_with(['+', '-']);
    time::clip(
        parse_iso(text)
            .or_else(|| parse_informal(text).filter(|_| !is_extended_year))
            .unwrap_or(f64::NAN),
    )
}
