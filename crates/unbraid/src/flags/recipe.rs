//! The flag that names a saved recipe.

use std::path::{Path, PathBuf};

use unbraid_engine::{Error, Recipe};

use crate::process::Failure;

#[derive(clap::Args)]
pub(crate) struct SavedRecipe {
    /// Read the log as this file from `discover --save` says; other flags override it
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    recipe: Option<PathBuf>,
}

impl SavedRecipe {
    pub(crate) fn path(&self) -> Option<&Path> {
        self.recipe.as_deref()
    }

    /// Without the flag, one that leaves everything open.
    pub(crate) fn read(&self) -> Result<Recipe, Failure> {
        let Some(path) = self.path() else { return Ok(Recipe::default()) };
        let text =
            std::fs::read_to_string(path).map_err(|error| Failure::unreadable(path, error))?;
        Recipe::from_toml(&text).map_err(|error| self.blame(&error))
    }

    /// For an error in one of its settings.
    pub(crate) fn blame(&self, error: &Error) -> Failure {
        Failure::Misuse(match self.path() {
            Some(path) => format!("--recipe: {}: {error}", path.display()),
            None => format!("the recipe: {error}"),
        })
    }
}
