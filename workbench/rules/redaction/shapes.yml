# Token shapes that Kingfisher's catalog lacks, or reports only beside a second credential, in its own rule format.
# Patterns are bounded, which keeps the scan linear; vendors.py widens a match to the end of its token.
rules:
  - id: workbench.model-api-key
    name: Key of a model, search, crawling or sandbox API
    pattern: '\b((?:sk-(?:proj-|svcacct-|admin-|ant-[a-z]{3,5}\d\d-|lf-|or-v1-)?|fw_|jina_|nvapi-|gsk_|hf_|r8_|xai-|pplx-|tgp_v1_|esecret_)[\w-]{20}|(?:tvly-(?:dev-|prod-)?|e2b_|dtn_|m0-|llx-)[\w-]{20}|fc-[0-9a-f]{32})'
  - id: workbench.observability-key
    name: Observability API key
    pattern: '\b((?:NRAK-|NRII-|NRAA-|NRIQ-|hc[a-z]ik_|pylf_v\d_[a-z]{2}_|sntry[sai]_|glc_|xaat-|xapt-|ls__|lsv2_[a-z]{2}_|sq[apu]_|dt0[a-z]\d\d\.)[\w.-]{24}|[0-9a-f]{32}(?:FFFF)?[0-9a-f]{0,4}NRAL)'
  - id: workbench.hosting-token
    name: Hosting or registry token
    pattern: '\b((?:tskey-[a-z]{3,7}-|nf[pcoub]_|cf(?:ut|at|k)_|fo1_|fm[12][ar]?_|hv[sbr]\.|dp\.(?:st|sa|ct|scim|audit)\.|pypi-Ag|AVNS_|npg_|vercel_blob_rw_|dckr_[a-z]{3}_|packagist_[a-z]{3}_|gh[pousr]_|gl(?:pat|rtr?|oas|cbt|ptt|agent)-|HRKU-|sbp_|CFPAT-|sk\.eyJ)[\w.-]{12}|(?:AKCp|cmVmdGtu|cnvca|ATBB|ATCTT|AQVN|oy2)[\w-]{30})'
  - id: workbench.google-oauth-token
    name: Google OAuth credential
    pattern: '\b((?:ya29\.|GOCSPX-|1//0|4/0A|AIza)[\w.-]{26}|AAAA[\w-]{7}:APA91b[\w-]{30})'
  - id: workbench.aws-secret-key
    name: AWS secret key after its key id
    pattern: '\b(?:AKIA|ASIA)[A-Z2-7]{16}[ :|/"]{1,8}([A-Za-z0-9+/]{40})(?:[^A-Za-z0-9+/]|$)'
  - id: workbench.azure-secret
    name: Azure client secret or access key
    pattern: '([\w~.-]{3}\dQ~[\w~.-]{31,34}|[A-Za-z0-9+/]{52}JQQJ99[A-Za-z0-9+/]{18}|(?:[\w+/]{76}(?:\+ASt|ACDb|\+ABa|\+AMC)|\b[\w-]{44}AzFu)[\w+/-]{6}==)'
  - id: workbench.service-token
    name: Token of a payment, mail, CRM or other service
    pattern: '\b(st\.[0-9a-f-]{36}\.[0-9a-f]{32}|pk_[0-9a-f]{34}\b|sk[A-Za-z0-9]{78}|[12]/\d{13,16}[/\d]{0,17}:[0-9a-f]{32}|(?:api|sdk)-[0-9a-f]{8}-[0-9a-f-]{27}|\d{1,9}\|[A-Za-z0-9]{40}|AQE[A-Za-z0-9+/]{60,250}={0,2}-[A-Za-z0-9+/]{43}=-|endr\+[\w-]{16}|PRD-[0-9a-f]{8,12}-[0-9a-f-]{19}|KEY01[0-9A-F]{30}_|(?:RGAPI-|waka_|cosmo_|akab-|IGQVJ|IGAA|k[1-4]\.(?:local|secret)[.-])[\w-]{30}|cio[A-Za-z0-9]{32}\b|A{21}[\w+/]{20}[\w+/]{0,60}=\w{40}|pk_\d{4,12}_[A-Z0-9]{32}|pd[a-z]{2}\+_\w{16}|y[0-3]_[\w-]{50}|re_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}|(?:whsec_|sq0(?:csp|csb|atb)-|xkeysib-|xsmtpsib-|lin_oauth_|ntn_|APP_USR-\d{8,20}-|FLWSECK-|sl\.u?\.?[AB]|Atz[ar].|pat-[a-z]{2}\d-|xox[a-z]-)[\w+/-]{24}|[0-9a-f]{32}-us\d{1,2}|00D[A-Za-z0-9]{12}![\w.]{40}|1000\.[0-9a-f]{32}\.[0-9a-f]{32}|EAA[A-Za-z0-9]{96}|access_token\$production\$\w{16}\$\w{8}|amzn\.mws\.[0-9a-f-]{36})'
  - id: workbench.chat-bot-token
    name: Telegram or Discord bot token
    pattern: '(\d{8,10}:AA[\w-]{32}|\b[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27})'
  - id: workbench.chat-webhook
    name: Webhook address
    pattern: '(?:discord(?:app)?\.com/api/(?:v\d+/)?webhooks/\d{15,21}/|/open-apis/bot/(?:v2/)?hook/|hook\.[a-z0-9]{2,4}\.make\.com/|maker\.ifttt\.com/[\w/]{1,60}/key/|/IncomingWebhook/|api\.day\.app/|hooks\.slack\.com/[a-z]{7,9}/T[A-Z0-9]{6,12}/[A-Z0-9]{6,12}/)([\w-]{6})'
  - id: workbench.chinese-platform-token
    name: Baidu, Feishu, Coze, DingTalk, ServerChan or Zhipu credential
    pattern: '\b(bce-v3/ALTAK-[A-Za-z0-9]{16,32}/[0-9a-f]{32}|2[45]\.[0-9a-f]{32}\.\d{6,9}\.\d{10}\.\d{6}-|[tu]-g10[A-Za-z0-9]{30}|(?:sat_|cztei_)[A-Za-z0-9]{56}|SEC[0-9a-f]{64}|SCT\d{4,7}T[A-Za-z0-9]{20}|ms-[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{32}\.[A-Za-z0-9]{16}\b)'
  - id: workbench.jwt
    name: Signed or encrypted web token
    pattern: '\b(eyJ[\w-]{10,400}\.(?:eyJ[\w-]{8}|[\w-]{0,700}\.[\w-]{12})|v[1-4]\.local\.[\w-]{40})'
  - id: workbench.private-key-body
    name: Private key that has lost its armour
    pattern: '\b(MII[\w+/]{3}IBA(?:AKC|DANBgkq)[\w+/]{40}|(?:MIGHAgEAMBMG|MHcCAQEEI|MC4CAQAwBQYDK2V)[\w+/]{40})'
  - id: workbench.labelled-secret
    name: Token of any vendor whose own prefix says that it is secret
    pattern: '\b((?:[A-Za-z][A-Za-z0-9]{1,11}[_.-]){0,2}(?:sk|pat|secret|tkn|SK|PAT|SECRET)[_-](?:[a-z][a-z0-9]{1,10}[_-]){0,2}[A-Za-z0-9]{20})'
  # Ids look like the next three as well, so vendors.py weighs the prefix, the random part and the name before them.
  - id: workbench.likely-key
    name: Token of any vendor whose own prefix hints at a key, or says where it is valid
    pattern: '(?i)\b((?:[a-z][a-z0-9]{1,11}[_.-]){0,2}(?:(?:sk|pat|sec|secret|token|[a-z]{0,8}key|api|app|access|live|prod|production|server)[_-](?:[a-z][a-z0-9]{1,10}[_-]){0,2}[\w-]{20}|[a-z0-9]{1,8}(?:k|at|pw)[_-](?:[a-z][a-z0-9]{1,10}[_-]){0,2}(?:[a-z0-9]{20}|[0-9a-f]{8}-[0-9a-f-]{27})))'
  - id: workbench.likely-token
    name: Prefix and random part that is longer than ids are
    pattern: '(?:^|[^\w.-])([A-Za-z][\w.-]{1,30}[_.-][A-Za-z0-9]{28,40}|[A-Za-z][A-Za-z0-9]{1,11}[_.-][\w-][\w.-]{27,40}|[a-z]\.eyJ[\w-]{32})'
    # More than hexadecimal and most words can reach.
    min_entropy: 4.15
  - id: workbench.likely-hex-token
    name: Short prefix and more hexadecimal digits than ids have, or two groups of them
    pattern: '(?:^|[^\w-])([A-Za-z][A-Za-z0-9]{1,7}(?:_(?:[a-z0-9]{2,5}_)?(?:[0-9a-f]{40}|[0-9a-f]{56,128})\b|[_.-](?:[a-z0-9]{1,5}[_.-])?(?:[0-9a-f]{16,64}[_.-][0-9a-f]{24}|[0-9a-f]{32,64}[_.-][0-9a-f]{0,7}[a-f][0-9a-f]{2})))'
  # Not a secret in itself: Base64 with twelve ASCII bytes in a row, to be decoded and scanned in turn.
  - id: workbench.base64
    name: Base64 of text
    pattern: '((?:[C-Za-f][A-HQ-Xg-nw-z0-3][ABEFIJMNQRUVYZcdghklopstwx014589][\w+/-]){4})'
