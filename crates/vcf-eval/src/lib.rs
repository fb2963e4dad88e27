//! Scores variant calls against a truth set.
