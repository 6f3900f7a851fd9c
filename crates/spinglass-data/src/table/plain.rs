//! A column as a program gives it, and gets it back.

/// One column of a table in memory.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// NaN is a missing value.
    Numbers(Vec<f64>),
    /// Each is read as a cell of a CSV file would be, but only `None` and "" are missing values.
    Words(Vec<Option<String>>),
}

impl Column {
    /// The number of cells.
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Words(words) => words.len(),
        }
    }

    /// Whether it has no cells.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One cell as text, which is empty for a missing value.
    pub fn text(&self, row: usize) -> String {
        match self {
            Self::Numbers(numbers) if numbers[row].is_nan() => String::new(),
            Self::Numbers(numbers) => numbers[row].to_string(),
            Self::Words(words) => words[row].as_deref().unwrap_or_default().trim().to_owned(),
        }
    }

    pub(crate) fn set(&mut self, row: usize, text: &str) {
        match (&mut *self, text.parse()) {
            (Self::Numbers(numbers), Ok(number)) => numbers[row] = number,
            (Self::Words(words), _) => words[row] = Some(text.into()),
            // A column with nothing known may have come as numbers, and yet be one of words.
            (Self::Numbers(_), Err(_)) => {
                let word = |row| Some(self.text(row)).filter(|word| !word.is_empty());
                *self = Self::Words((0..self.len()).map(word).collect());
                self.set(row, text);
            }
        }
    }
}
