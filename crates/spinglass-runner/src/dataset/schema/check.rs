//! Whether a stored schema makes sense, before anything relies on it.

use super::{Schema, Variable};
use crate::dataset::layout::Form;

impl Schema {
    pub(crate) fn is_sound(&self) -> bool {
        let Some(first) = self.inputs.first().map(|run| &run.variable) else { return false };
        let total = self.inputs.iter().try_fold(0usize, |total, run| total.checked_add(run.count));
        let stands_alone =
            |it: &Variable| matches!(it, Variable::Count { .. } | Variable::Site { .. });
        self.layout.is_sound()
            && self.runs().any(|(variable, _)| variable.width() > 0)
            && total == Some(self.layout.inputs().len())
            && self.runs().all(|(variable, count)| count > 0 && is_sound(variable))
            && (self.inputs.len() == 1 || !self.runs().any(|(variable, _)| stands_alone(variable)))
            && (self.layout.form == Form::Alignment) == matches!(first, Variable::Site { .. })
            && self.has_sound_groups()
    }

    fn has_sound_groups(&self) -> bool {
        let variables = Vec::from_iter(self.variables());
        let are_bits =
            |own: &[&Variable]| own.len() > 1 && own.iter().all(|it| super::one_hot::is_bit(it));
        self.one_hot_groups.is_sorted_by(|first, next| first.end <= next.start)
            && self
                .one_hot_groups
                .iter()
                .all(|group| variables.get(group.clone()).is_some_and(are_bits))
    }
}

fn is_sound(variable: &Variable) -> bool {
    match variable {
        Variable::Grey { black, white } => white > black,
        Variable::Binarized { white } => *white > 0.0,
        Variable::Number(number) => number.is_sound(),
        Variable::Ordinal(ordinal) => ordinal.is_sound(),
        Variable::Withheld { .. } => true,
        _ if variable.pool() == Some(0) => false,
        Variable::Count { length } => (1..=1_000_000).contains(length),
        _ => variable.width() > 0 && variable.rarest().len() >= usize::from(variable.is_one_hot()),
    }
}
