//! The URLs of databases, which may hold a password.

/// Whether an input is a URL of PostgreSQL.
pub fn is_database_url(input: &str) -> bool {
    input.starts_with("postgres://") || input.starts_with("postgresql://")
}

/// Any input as it may be shown or stored. It errs towards leaving out too much of a URL that is not well formed.
pub fn without_password(input: &str) -> String {
    // A mistaken form, such as JDBC's URL or libpq's keywords, is shown in an error too.
    let Some((scheme, rest)) =
        input.split_once("://").filter(|(scheme, _)| scheme.contains("postgres"))
    else {
        return input.split_once(" password=").map_or(input, |(before, _)| before).to_owned();
    };
    let is_secret = |part: &str| {
        let key = part.split_once('=').map_or("", |(key, _)| key);
        percent_encoding::percent_decode_str(key).decode_utf8_lossy().ends_with("password")
    };
    let mut parts = rest.split_inclusive(['?', '&']);
    let kept =
        String::from_iter(parts.next().into_iter().chain(parts.filter(|part| !is_secret(part))));
    let kept = kept.trim_end_matches(['?', '&']);
    match kept.rsplit_once('@') {
        Some((user, place)) => {
            format!("{scheme}://{}@{place}", user.split(':').next().unwrap_or_default())
        }
        None => format!("{scheme}://{kept}"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_form_of_a_password_is_shown() {
        for (url, shown) in [
            ("postgres://ann:s3cret@db:5432/erp?schema=p", "postgres://ann@db:5432/erp?schema=p"),
            ("postgresql://ann:s3@c?r:e/t@db/erp", "postgresql://ann@db/erp"),
            ("postgres://db/erp?password=s3@cret&user=ann", "postgres://db/erp?user=ann"),
            ("postgres://db/erp?user=ann&%70assword=s3cret", "postgres://db/erp?user=ann"),
            ("jdbc:postgresql://db/erp?password=s3cret", "jdbc:postgresql://db/erp"),
            ("host=db password=s3cret user=ann", "host=db"),
            ("logs/a:b@c.csv", "logs/a:b@c.csv"),
        ] {
            assert_eq!(super::without_password(url), shown);
        }
    }
}
