//! Builds an ONNX graph a node at a time. Each value is known by the name that its node returns.

mod messages;

use anyhow::Result;
use candle_core::Tensor;

pub use messages::*;

impl Graph {
    pub fn op(&mut self, op_type: &str, inputs: &[&str]) -> String {
        self.op_with(op_type, inputs, &[])
    }

    pub fn op_with(
        &mut self,
        op_type: &str,
        inputs: &[&str],
        attributes: &[(&str, i64)],
    ) -> String {
        let output = format!("{}_{}", op_type.to_lowercase(), self.node.len());
        let attribute = |&(name, i): &(&str, i64)| Attribute { name: name.into(), i, r#type: INT };
        self.node.push(Node {
            input: inputs.iter().map(|&name| name.into()).collect(),
            output: output.clone(),
            op_type: op_type.into(),
            attribute: attributes.iter().map(attribute).collect(),
        });
        output
    }

    /// An operation whose second input is a constant.
    pub fn with_floats(&mut self, op_type: &str, input: &str, values: &[f32]) -> String {
        let constant = self.floats(&[values.len()], values);
        self.op(op_type, &[input, &constant])
    }

    /// A comparison with a constant, as 0 or 1.
    pub fn compare(&mut self, op_type: &str, input: &str, values: &[f32]) -> String {
        let truths = self.with_floats(op_type, input, values);
        self.cast(&truths, FLOAT)
    }

    pub fn cast(&mut self, input: &str, to: i32) -> String {
        self.op_with("Cast", &[input], &[("to", to.into())])
    }

    /// An operation whose second input is a constant of doubles.
    pub fn with_doubles(
        &mut self,
        op_type: &str,
        input: &str,
        dims: &[usize],
        values: &[f64],
    ) -> String {
        let constant = self.doubles(dims, values);
        self.op(op_type, &[input, &constant])
    }

    pub fn doubles(&mut self, dims: &[usize], values: &[f64]) -> String {
        self.constant(dims, DOUBLE, values.iter().flat_map(|it| it.to_le_bytes()).collect())
    }

    pub fn columns(&mut self, input: &str, start: usize, len: usize) -> String {
        let [starts, ends, axes] =
            [start, start + len, 1].map(|it| self.whole_numbers(&[it as i64]));
        self.op("Slice", &[input, &starts, &ends, &axes])
    }

    /// Gives each row this shape.
    pub fn reshape(&mut self, input: &str, shape: &[usize]) -> String {
        let shape = Vec::from_iter([-1].into_iter().chain(shape.iter().map(|&it| it as i64)));
        let shape = self.whole_numbers(&shape);
        self.op("Reshape", &[input, &shape])
    }

    /// Over the last axis, which stays.
    pub fn sum(&mut self, input: &str) -> String {
        let axes = self.whole_numbers(&[-1]);
        self.op("ReduceSum", &[input, &axes])
    }

    pub fn side_by_side(&mut self, parts: &[String]) -> String {
        self.op_with("Concat", &Vec::from_iter(parts.iter().map(String::as_str)), &[("axis", 1)])
    }

    /// `stand_ins` where `tested` is NaN, and `values` elsewhere.
    pub fn unless_nan(&mut self, tested: &str, stand_ins: &str, values: &str) -> String {
        let tested = self.cast(tested, FLOAT);
        let is_nan = self.op("IsNaN", &[&tested]);
        self.op("Where", &[&is_nan, stand_ins, values])
    }

    pub fn tensor(&mut self, tensor: &Tensor) -> Result<String> {
        Ok(self.floats(tensor.dims(), &tensor.flatten_all()?.to_vec1()?))
    }

    pub fn floats(&mut self, dims: &[usize], values: &[f32]) -> String {
        self.constant(dims, FLOAT, values.iter().flat_map(|it| it.to_le_bytes()).collect())
    }

    pub fn whole_numbers(&mut self, values: &[i64]) -> String {
        self.constant(
            &[values.len()],
            INT64,
            values.iter().flat_map(|it| it.to_le_bytes()).collect(),
        )
    }

    fn constant(&mut self, dims: &[usize], data_type: i32, raw_data: Vec<u8>) -> String {
        let (name, dims) =
            (format!("constant_{}", self.initializer.len()), dims.iter().map(|&it| it as i64));
        self.initializer.push(Constant {
            dims: dims.collect(),
            data_type,
            name: name.clone(),
            raw_data,
        });
        name
    }

    pub fn expose(&mut self, name: &str, value: &str, columns: usize, elem_type: i32) {
        let op_type = "Cast".into();
        self.node.push(Node {
            input: vec![value.into()],
            output: name.into(),
            op_type,
            attribute: vec![Attribute { name: "to".into(), i: elem_type.into(), r#type: INT }],
        });
        self.output.push(Port::of_rows(name, columns, elem_type));
    }
}

impl Port {
    /// Any number of rows.
    pub fn of_rows(name: &str, columns: usize, elem_type: i32) -> Self {
        let dim = vec![
            Dimension { dim_param: "rows".into(), dim_value: 0 },
            Dimension { dim_param: String::new(), dim_value: columns as i64 },
        ];
        let tensor_type = TensorType { elem_type, shape: Shape { dim } };
        Self { name: name.into(), r#type: Type { tensor_type } }
    }
}
