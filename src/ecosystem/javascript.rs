//! JavaScript and TypeScript, with Node and its package managers.

use super::{Ecosystem, LocalInput, Packages, Provision, Toolchain, User};

pub const JAVASCRIPT: Ecosystem = Ecosystem {
    endings: &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte"],
    tests: &[
        "*.{test,spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}",
        "__tests__",
        "*.{js,ts,tsx}-snapshots",
        "tap-snapshots",
    ],
    usual_tests: &[
        "*.{test,spec,test-d}.*",
        "*.{e2e-spec,cy}.{js,jsx,ts,tsx}",
        "*[-_]test.{js,mjs,cjs,ts}",
        "test.{js,mjs,cjs,ts}",
        "test-*.{js,mjs,cjs,ts}",
        "{setupTests,jest.setup,vitest.setup}.*",
        "__tests__",
        "__mocks__",
        "__snapshots__",
        "__fixtures__",
    ],
    projects: &["package.json"],
    configuration: &[
        "package-lock.json",
        "npm-shrinkwrap.json",
        "pnpm-lock.yaml",
        "pnpm-workspace.yaml",
        "yarn.lock",
        "bun.lock",
        "bun.lockb",
        "bunfig.toml",
        "deno.json",
        "deno.jsonc",
        "deno.lock",
        "turbo.json",
        "nx.json",
        "lerna.json",
        "binding.gyp",
        ".npmrc",
        ".yarnrc",
        ".yarnrc.yml",
        ".swcrc",
        "node_modules",
        "tsconfig*.json",
        ".babelrc*",
        ".eslintrc*",
        ".prettierrc*",
        ".mocharc*",
        "karma.conf.*",
        "vitest.workspace.*",
        "{jest,vitest,vite,babel,eslint,prettier,rollup,webpack,tsup,ava,playwright,cypress}.config.*",
    ],
    runner_settings: &["jest.*", "vitest.*"],
    tool_caches: &["node_modules", ".nyc_output", ".eslintcache", "*.tsbuildinfo"],
    checked_caches: &[".vite", ".vite-temp"],
    packages: Some(Packages {
        folder: "node_modules",
        programs: ".bin",
        compiled: &[".cache", ".vite"],
        manifest: "package.json",
        name_key: "name",
    }),
    local_inputs: &[
        LocalInput::named("package-lock.json"),
        LocalInput::named("pnpm-lock.yaml"),
        LocalInput::named("yarn.lock"),
    ],
    missing_package: &["Cannot find module", "Cannot find package", "Failed to resolve import"],
    built_folders: &["dist", "build", "out"],
    toolchain: Toolchain {
        programs: &["node", "npm", "npx", "pnpm", "yarn", "bun", "deno"],
        system_paths: &["/etc/chromium", "/etc/chromium.d"],
        system_packages: &[("/usr/lib/node_modules", 1)],
        prefix_marks: &["include/node", "lib/node_modules"],
        credentials: &["etc/npmrc", ".npmrc"],
        homes: Some(corepack),
        ..Toolchain::EMPTY
    },
    ..Ecosystem::EMPTY
};

/// The versions of pnpm and yarn that corepack has downloaded.
fn corepack(user: &User<'_>) -> Vec<Provision> {
    let folder = user.folder("COREPACK_HOME", ".cache/node/corepack");
    if !folder.exists() {
        return Vec::new();
    }
    vec![Provision::variable("COREPACK_HOME", &folder), Provision::Read(folder)]
}
