<<<<<<< HEAD
pub mod dataset;
pub mod format;
pub mod output;
=======

>>>>>>> d1ba11c (Add the kernels, RBM stacks, fine-tuning and PCA)
