//! Why two versions of a function can be neither proved nor refuted.

use crate::tools::check::witness::Witness;

#[derive(Debug, thiserror::Error)]
pub enum Unverifiable {
    #[error("the second file does not define it")]
    Missing,
    #[error("MIR cannot be compared with LLVM IR")]
    Mir,
    #[error("the data layouts differ")]
    Layout,
    #[error("the first has {0} blocks that can be reached, and the second {1}")]
    Blocks(usize, usize),
    #[error("the first has `{0}` where the second has `{1}`")]
    Boundaries(String, String),
    #[error("`{0}` names attributes, a type or a declaration that the files define differently")]
    Definitions(String),
    #[error("`{statement}` has `{promise}`, which the first does not promise")]
    Promise { statement: String, promise: String },
    #[error("`{0}` uses a value whose definition does not dominate it")]
    Undominated(String),
    #[error("a pointer in `{0}` may be based on another pointer than in the first")]
    Provenance(String),
    #[error("`{0}` promises what no like instruction of the first does, and may make poison")]
    HiddenPoison(String),
    #[error("they differ if this can happen, which is not known: {0}")]
    MayDiffer(Box<Witness>),
    #[error("no input was found for which `{0}` is defined")]
    Vacuous(String),
}
