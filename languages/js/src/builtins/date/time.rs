//! Time values, their calendar fields, and the local time zone.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

const DAY: f64 = 86_400_000.0;
const MAX_TIME: f64 = 8.64e15;
/// The calendar repeats after 400 years, which brings any date into the range of `jiff`.
const CYCLE_YEARS: f64 = 400.0;
const CYCLE_DAYS: f64 = 146_097.0;
const EPOCH: Date = Date::constant(1970, 1, 1);

// The indices of fields.
pub const YEAR: usize = 0;
pub const MONTH: usize = 1;
pub const DATE: usize = 2;
pub const HOURS: usize = 3;
pub const MINUTES: usize = 4;
pub const SECONDS: usize = 5;
pub const MILLISECONDS: usize = 6;
pub const WEEKDAY: usize = 7;

/// The year, the month from zero, the day of the month, the time of day, and the day of the week.
pub type Fields = [f64; 8];

/// The fields of a finite time value.
pub fn split(time: f64) -> Fields {
    let in_day = time.rem_euclid(DAY) + 0.0;
    let days = (time - in_day) / DAY;
    let date = EPOCH.saturating_add(jiff::Span::new().days(days.rem_euclid(CYCLE_DAYS) as i32));
    let year = f64::from(date.year()) + days.div_euclid(CYCLE_DAYS) * CYCLE_YEARS;
    let [hours, minutes, seconds] =
        [3_600_000.0, 60_000.0, 1000.0].map(|unit| (in_day / unit).floor() % 60.0);
    let weekday = date.weekday().to_sunday_zero_offset().into();
    [
        year,
        (date.month() - 1).into(),
        date.day().into(),
        hours,
        minutes,
        seconds,
        in_day % 1000.0,
        weekday,
    ]
}

/// MakeDate of MakeDay and MakeTime. Fields may be out of their range, and the weekday is ignored.
pub fn join(fields: Fields) -> f64 {
    let [year, month, date, hours, minutes, seconds, milliseconds, _] = fields.map(f64::trunc);
    let year = year + month.div_euclid(12.0);
    let first =
        Date::new(2000 + year.rem_euclid(CYCLE_YEARS) as i16, month.rem_euclid(12.0) as i8 + 1, 1);
    let first =
        first.map_or(f64::NAN, |first| first.duration_since(EPOCH).as_hours() as f64 / 24.0);
    let days = first + (year - 2000.0).div_euclid(CYCLE_YEARS) * CYCLE_DAYS + date - 1.0;
    days * DAY + (hours * 3_600_000.0 + minutes * 60_000.0 + seconds * 1000.0 + milliseconds)
}

/// TimeClip.
pub fn clip(time: f64) -> f64 {
    if time.abs() <= MAX_TIME { time.trunc() + 0.0 } else { f64::NAN }
}

pub fn now() -> f64 {
    Timestamp::now().as_millisecond() as f64
}

thread_local! {
    static ZONE: TimeZone = TimeZone::system();
}

/// How far local time is ahead of UTC at a time value.
pub fn offset(time: f64) -> f64 {
    let second = ((time / 1000.0).floor() as i64)
        .clamp(Timestamp::MIN.as_second(), Timestamp::MAX.as_second());
    ZONE.with(|zone| {
        f64::from(zone.to_offset(Timestamp::from_second(second).unwrap_or_default()).seconds())
            * 1000.0
    })
}

pub fn to_local(time: f64) -> f64 {
    time + offset(time)
}

/// UTC. A local time that a transition repeats or skips is read with the offset before that.
pub fn from_local(local: f64) -> f64 {
    let [before, after] = [-DAY, DAY].map(|shift| offset(local + shift));
    local
        - [before, after]
            .into_iter()
            .find(|&guess| offset(local - guess) == guess)
            .unwrap_or(before)
}
