//! The examples in the reference pages.

use crate::run::snapshot;

#[test]
fn every_example_is_a_pipeline() {
    for page in [include_str!("../../../../docs/language.md"), include_str!("../../../../docs/syl.md")] {
        let examples: Vec<_> = page.split("```syl").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
        assert!(!examples.is_empty());
        for example in examples {
            snapshot(example).unwrap_or_else(|error| panic!("{error}\n{example}"));
        }
    }
}
