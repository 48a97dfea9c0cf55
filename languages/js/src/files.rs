//! Loads modules from the file system.

use std::path::Path;

use surmise_js_runtime::ModuleLoader;

/// Loads the `.js` and `.mjs` files that specifiers name by a relative or an absolute path.
///
/// It refuses other files, whose text a syntax error would reveal to the script.
#[derive(Clone, Copy, Debug, Default)]
pub struct FileLoader;

impl ModuleLoader for FileLoader {
    fn resolve(&self, referrer: &str, specifier: &str) -> Result<String, String> {
        if !["./", "../", "/"].iter().any(|prefix| specifier.starts_with(prefix)) {
            return Err("a specifier must start with './', '../' or '/'".into());
        }
        let folder = Path::new(referrer).parent().unwrap_or(Path::new(""));
        let path = folder.join(specifier).canonicalize().map_err(|error| error.to_string())?;
        if !path.is_file()
            || !path.extension().is_some_and(|extension| extension == "js" || extension == "mjs")
        {
            return Err("a module must be a .js or .mjs file".into());
        }
        path.into_os_string().into_string().map_err(|_| "its path is not UTF-8".into())
    }

    fn load(&self, name: &str) -> Result<String, String> {
        std::fs::read_to_string(name).map_err(|error| error.to_string())
    }
}
