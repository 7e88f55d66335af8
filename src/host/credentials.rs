//! Recognises the files and folders that hold keys, so that no advice tells a user to open one.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::Host;
use crate::ecosystem;
use crate::policy::is_dotenv;

/// Below the home folder.
const AT_HOME: &str = ".ansible .aws .azure .cargo/credentials.toml .claude .claude.json .codex .config/gcloud \
    .config/gh .config/glab-cli .config/hub .config/op .config/rclone .copilot .cursor .docker .gemini .gnupg \
    .gradle/gradle.properties .kube .local/share/keyrings .local/share/opencode .m2/settings.xml .mozilla \
    .password-store .pki .ssh .terraform.d";
const IN_THE_SYSTEM: &str = "/etc/gshadow /etc/krb5.keytab /etc/letsencrypt /etc/pki/tls/private /etc/shadow \
    /etc/ssh /etc/ssl/private /run/credentials /run/secrets /var/run/secrets";
const NAMES: &str =
    ".boto .htpasswd .my.cnf .netrc .pgpass .pypirc .s3cfg .yarnrc.yml auth.json kubeconfig";
const ENDINGS: &str = "jks kdbx key keystore keytab p12 pem pfx ppk tfvars";
/// Words in a name, as in `client_secret.json` and `id_rsa`.
const WORDS: &str = "apikey credential credentials dsa ecdsa ed25519 keys password passwords rsa secret secrets token tokens";

fn has(list: &str, item: &str) -> bool {
    list.split(' ').any(|listed| listed == item)
}

fn is_named_so(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    has(NAMES, &name)
        || name.rsplit_once('.').is_some_and(|(_, ending)| has(ENDINGS, ending))
        || name.split(|c: char| !c.is_alphanumeric()).any(|word| has(WORDS, word))
        || is_dotenv(path) && !path.is_dir()
        || ecosystem::names(|known| known.toolchain.credentials).any(|file| path.ends_with(file))
}

/// A system keeps its keys from other users, and nothing else in these folders.
fn is_private_to_the_system(path: &Path) -> bool {
    ["/etc", "/run"].iter().any(|folder| path.starts_with(folder))
        && path
            .ancestors()
            .any(|above| above.metadata().is_ok_and(|found| found.mode() & 0o004 == 0))
}

impl Host {
    /// Whether opening `path` to a sandbox is likely to hand it a key or a password.
    pub fn may_hold_credentials(&self, path: &Path) -> bool {
        let at_home = AT_HOME.split(' ').map(|below| self.home.join(below));
        let places = Vec::from_iter(at_home.chain(IN_THE_SYSTEM.split(' ').map(Into::into)));
        let is_suspect = |path: &Path| {
            places.iter().any(|place| path.starts_with(place) || place.starts_with(path) && place.exists())
                // A project may well be called `secrets`, so the folders above the parent do not count.
                || is_named_so(path)
                || path.parent().is_some_and(|folder| is_named_so(folder) && !folder.join(".git").exists())
                || is_private_to_the_system(path)
        };
        is_suspect(path) || path.canonicalize().is_ok_and(|real| is_suspect(&real))
    }
}
