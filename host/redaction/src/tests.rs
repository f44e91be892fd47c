use super::*;

#[test]
fn secrets_go_and_prose_stays() {
    let redactor = Redactor::new(["open sesame".into(), r#"say "friend""#.into(), "a".into()].into_iter());
    let made_up = "A1b2".repeat(9);
    for (given, left) in [
        ("say open sesame".into(), "say [redacted]"),
        (format!("use sk-ant-{made_up} now"), "use [redacted] now"),
        (format!("键是ghp_{made_up}。"), "键是[redacted]。"),
        (format!("AKIA{}", "Q".repeat(16)), "[redacted]"),
        (
            format!("a\n-----BEGIN RSA PRIVATE KEY-----\n{made_up}\n-----END RSA PRIVATE KEY-----\nb"),
            "a\n[redacted]\nb",
        ),
        (format!("-----BEGIN PRIVATE KEY-----\n{made_up}\n[cut]"), "[redacted]"),
        ("postgres://app:p@ss@db/x".into(), "postgres://app:[redacted]@db/x"),
        ("DB_PASSWORD=letmein make".into(), "DB_PASSWORD=[redacted] make"),
        (r#"{"api_key": "two words"}"#.into(), r#"{"api_key": [redacted]}"#),
        ("my password is hunter22".into(), "my password is [redacted]"),
        (r#"{"word":"say \"friend\""}"#.into(), r#"{"word":"[redacted]"}"#),
        (format!(r"key:\nsk-{made_up}"), r"key:\n[redacted]"),
        ("DB_PASS=let&mein STRIPE_KEY='$ecret'".into(), "DB_PASS=[redacted] STRIPE_KEY=[redacted]"),
        ("password: letmein\nPASSWORD = letmein".into(), "password: [redacted]\nPASSWORD = [redacted]"),
        ("curl -s -u ada:letmein x".into(), "curl -s -u [redacted] x"),
        (
            "mysql -u ada -pletmein; sshpass -p letmein ssh".into(),
            "mysql -u ada -p[redacted]; sshpass -p [redacted] ssh",
        ),
        ("-H 'Cookie: id=abc; other=def' x".into(), "-H 'Cookie: id=[redacted]' x"),
        (format!("https://{made_up}@example.com/x"), "https://[redacted]@example.com/x"),
        ("redis://:a/b+c@db/0".into(), "redis://:[redacted]@db/0"),
        ("x --token abcdef".into(), "x --token [redacted]"),
        (format!("-H 'Authorization: Basic {made_up}=='"), "-H 'Authorization: Basic [redacted]'"),
    ] {
        let given: String = given;
        assert_eq!(redactor.redact(&given), left);
        assert_eq!(redactor.redact(left), left);
    }
    for prose in [
        "the token is refreshed hourly, and the secret: rotation.",
        "TOKEN=$GITHUB_TOKEN task-runner-configuration-file",
        "Bearer authentication at https://example.com:8080/a@b",
        "docker run -u ubuntu:ubuntu, ssh://git@example.com, mkdir -parents, SORT_KEY=name",
        "allow it with: cordon ext grant notes secret:api_key2",
        "docker run -p 8080:8080 app; mkdir -p src/components; PWD=/home/ada; --password-stdin --token --verbose",
        "vault login -method=oidc; TOKEN=`gh auth token`; the password for it is different",
        "PASS: test_login_flow in commit 9fceb02d0ae598e95dc970b74767f19372d61af8 at src/main.rs:1200:14",
        "max_tokens: 100000, npm_config_registry_address",
    ] {
        assert_eq!(redactor.redact(prose), prose);
    }
}

/// `X` stands for a password that a person chose.
const FORMS: &str = r#"
    SECRET_KEY_BASE=X
    ENCRYPTION_KEY: X
    JWT_SECRET_PROD=X
    client-key-data: X
    CREATE USER app WITH PASSWORD 'X';
    ALTER ROLE app WITH LOGIN ENCRYPTED PASSWORD 'X';
    CREATE USER 'a'@'%' IDENTIFIED BY 'X';
    AccountName=a;AccountKey=X==;EndpointSuffix=core
    Endpoint=sb://a;SharedAccessKey=X
    Server=db;Uid=sa;Pwd=X;
    DRIVER=a;UID=sa;PWD=X
    docker login -u ada -p X
    helm registry login example.com --password X
    echo X | docker login --password-stdin
    echo 'X' | sudo -S make install
    machine a.example login ada password X
    machine a.example⏎  login ada⏎  password X
    db.example:5432:app:ada:X
    redis-cli -h db -a X flushall
    requirepass X
    mongosh -u ada -p X
    sqlcmd -S db -U sa -P X
    htpasswd -bc users ada X
    openssl enc -aes256 -pass pass:X
    keytool -list -storepass X
    ldapsearch -D cn=ada -w X
    aws configure set aws_secret_access_key X
    npm config set //registry.example/:_authToken X
    gh secret set DEPLOY --body X
    tool --client-secret X
    kubectl create secret generic db --from-literal=password=X
    ENV API_TOKEN X
    <password>X</password>
    define('DB_PASSWORD', 'X');
    'password' => 'X',
    config["secret"] = "X"
    {"auths": {"a": {"auth": "X"}}}
    -H 'X-Auth-Key: X'
    db_pass: X
    {"user": "ada", "pass": "X"}
    db.createUser({user: "ada", pwd: "X"})
    psk="X"
    tls.key: X
    - name: DB_PASSWORD⏎  value: X
    <add key="ApiKey" value="X"/>
    const apiKey = `X`;
    requests.get(url, auth=("ada", "X"))
    storePassword 'X'
    the password for the database is X
    SET PASSWORD FOR ada = 'X';
    mysqladmin -u root password X
    nmcli dev wifi connect Home password X
    lftp -u ada,X example.com
    smbclient -U ada%X //example.com/share
    twine upload -u __token__ -p X
    7z a -pX a.7z
    ssh-keygen -t ed25519 -N X
    openssl enc -aes256 -k X
    vault login X
    rabbitmqctl add_user ada X
"#;

#[test]
fn a_password_goes_in_each_everyday_form() {
    let forms = FORMS.lines().map(str::trim).filter(|form| !form.is_empty());
    let filled = forms.map(|form| form.replace("X-", "x-").replace('X', "summer2031").replace('⏎', "\n"));
    let redacted = filled.map(|text| Redactor::default().redact(&text));
    let wrong = |text: &String| text.contains("summer") || Redactor::default().redact(text) != *text;
    assert_eq!(redacted.filter(wrong).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_services_key_goes_without_a_label() {
    let random = "9f3b7c1e5a8d2046".repeat(4);
    for key in
        [format!("dop_v1_{random}"), format!("shpat_{}", &random[..32]), format!("lin_api_{}", &random[..40])]
    {
        assert_eq!(Redactor::default().redact(&format!("try {key} now")), "try [redacted] now");
    }
}

#[test]
fn a_quotation_loses_the_secrets_of_what_it_quotes() {
    let command = "sshpass -p 'open the pod bay doors' ssh a; API_TOKEN=0123456789abcdefghij make";
    let reason = "`open the pod bay doors` and `0123456789abcd";
    let [command, reason] = Redactor::default().redact_together([command, reason]);
    assert_eq!(command, "sshpass -p [redacted] ssh a; API_TOKEN=[redacted] make");
    assert_eq!(reason, "`[redacted]` and `[redacted]");
}
