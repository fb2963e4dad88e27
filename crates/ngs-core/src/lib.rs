//! Types and plumbing shared by the phredline tools.
