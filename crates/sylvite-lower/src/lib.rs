//! Turns a Sylvite algorithm and its schedule into loops.
