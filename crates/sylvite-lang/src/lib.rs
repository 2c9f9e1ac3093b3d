//! The Sylvite language: functions, schedules, typing rules, the text form and the reference interpreter.
