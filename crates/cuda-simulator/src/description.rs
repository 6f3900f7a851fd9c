//! What a test says of its next launch, and no driver is told: each argument's type and length.

use std::cell::RefCell;
use std::ffi::{CStr, c_char};

use crate::kernel::Kernel;
use crate::refusal::{Result, require};

thread_local!(static NEXT: RefCell<Option<String>> = const { RefCell::new(None) });

/// Takes a line for each argument, with its type as the kernel spells it or `nullptr`, and for a
/// buffer a space and its bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn simulator_describe_next_launch(lines: *const c_char) {
    // SAFETY: the caller passes a C string.
    NEXT.set(Some(unsafe { CStr::from_ptr(lines) }.to_string_lossy().into()));
}

/// Holds any description to the kernel's declaration, and gives the most bytes of each argument.
pub fn take_limits(kernel: &Kernel) -> Result<Vec<usize>> {
    let (name, wanted) = (kernel.name, kernel.parameters.len());
    let Some(lines) = NEXT.take() else { return Ok(vec![usize::MAX; wanted]) };
    let given = lines.lines().count();
    require!(given == wanted, InvalidValue, "{name} takes {wanted} parameters, not {given}");
    let limit = |(declared, line): (&str, &str)| {
        let (type_name, bytes) = line.split_once(' ').unwrap_or((line, ""));
        let suits = match type_name {
            "nullptr" => declared.starts_with("In<") || declared.starts_with("Out<"),
            _ => declared.split(' ').next() == Some(type_name),
        };
        require!(suits, InvalidValue, "{name} got {type_name} for {declared}");
        Ok(bytes.parse().unwrap_or(0))
    };
    kernel.declaration.split(", ").zip(lines.lines()).map(limit).collect()
}
