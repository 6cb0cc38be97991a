# argoproj-labs/argocd 7.16.0 applied this, and wrote instances.json. The test
# puts the lab's addresses, its certificate and a name of its own in both. The
# tokens' signatures are made up.

resource "argocd_cluster" "full" {
  server     = "https://127.0.1.1:6443"
  name       = "recorded-full"
  namespaces = ["shop", "billing"]
  shard      = "0"
  project    = "recorded"
  metadata {
    labels      = { stage = "before" }
    annotations = { "example.com/contact" = "platform" }
  }
  config {
    bearer_token = "KUBE-TOKEN"
    tls_client_config {
      ca_data     = "KUBE-CA"
      server_name = "localhost"
    }
  }
}

resource "argocd_cluster" "trailing_slash" {
  server = "https://127.0.1.2:6443/"
  config {
    bearer_token = "KUBE-TOKEN"
    tls_client_config {
      insecure = true
    }
  }
}

resource "argocd_cluster" "unnamed" {
  server = "https://127.0.1.3:6443"
  config {
    bearer_token = "KUBE-TOKEN"
    tls_client_config {
      insecure = true
    }
  }
}

resource "argocd_repository" "own" {
  repo       = "http://127.0.0.1:8000/recorded-own.git"
  name       = "before"
  username   = "git"
  password   = "letmein"
  enable_lfs = false
  insecure   = true
}

resource "argocd_repository" "chart" {
  repo       = "127.0.0.1/recorded/charts"
  name       = "before"
  project    = "recorded"
  type       = "helm"
  enable_oci = true
  proxy      = "http://127.0.0.1:1"
}

resource "argocd_repository_credentials" "app" {
  url                           = "http://127.0.0.1:8000/recorded-app"
  username                      = "before"
  password                      = "letmein"
  githubapp_id                  = "11"
  githubapp_installation_id     = "22"
  githubapp_enterprise_base_url = "https://github.example.com/api/v3"
}

resource "argocd_repository" "heir" {
  repo = "http://127.0.0.1:8000/recorded-app-heir.git"
  name = "before"
}

resource "argocd_repository_credentials" "registry" {
  url        = "oci.example.com/recorded"
  type       = "helm"
  enable_oci = true
  username   = "before"
  password   = "letmein"
}

resource "argocd_repository_certificate" "https" {
  https {
    server_name = "recorded.example.com"
    cert_data   = <<-PEM
      -----BEGIN CERTIFICATE-----
      MIIBsDCCAVWgAwIBAgIUJJAOOedJ8KcbdqWcJ9FUVWup8n4wCgYIKoZIzj0EAwIw
      LDEQMA4GA1UECgwHRXhhbXBsZTEYMBYGA1UEAwwPZ2l0LmV4YW1wbGUuY29tMCAX
      DTI3MDEwMjExMjkyOVoYDzIxMjYxMjA5MTEyOTI5WjAsMRAwDgYDVQQKDAdFeGFt
      cGxlMRgwFgYDVQQDDA9naXQuZXhhbXBsZS5jb20wWTATBgcqhkjOPQIBBggqhkjO
      PQMBBwNCAASlGsVU0RX2yGu5RgMRw+AYJYrQ0gldm2SHthlqywfuPzx3k2jKVcOK
      q5Nig5GAjFZlHLIJ2zEENOX6GswMte8fo1MwUTAdBgNVHQ4EFgQUNGlt5xNBtHQz
      7p2VeAK7tHdMZIAwHwYDVR0jBBgwFoAUNGlt5xNBtHQz7p2VeAK7tHdMZIAwDwYD
      VR0TAQH/BAUwAwEB/zAKBggqhkjOPQQDAgNJADBGAiEA5DHFQSpYCSGkf2sqZem9
      j724BpweiHZIc689VdWxMYMCIQCgUJR3WfpuQGljnWHzQYX7bWGM65q8SE850Y/A
      2SDt8w==
      -----END CERTIFICATE-----
    PEM
  }
}

resource "argocd_repository_certificate" "ssh" {
  ssh {
    server_name  = "[recorded.example.com]:2222"
    cert_subtype = "ssh-ed25519"
    cert_data    = "AAAAC3NzaC1lZDI1NTE5AAAAIB6kUtXXZNjFluTW9eaj3G6zBvtGARh3ZTykZT9lI1A6"
  }
}

resource "argocd_gpg_key" "release" {
  public_key = <<-KEY
    -----BEGIN PGP PUBLIC KEY BLOCK-----

    mDMEazjfmRYJKwYBBAHaRw8BAQdAaVGYtT2QSD+sJnTUXxUg7/Fy65gxD15qKGma
    PZgJG4i0JVJlbGVhc2UgU2lnbmluZyA8cmVsZWFzZUBleGFtcGxlLmNvbT6IkAQT
    FggAOBYhBJpaq+/MnufVWkeKvKl3qfqFhFiWBQJrON+ZAhsDBQsJCAcCBhUKCQgL
    AgQWAgMBAh4BAheAAAoJEKl3qfqFhFiWRdMBAIB1hnjgF+yq6sV6IBCFsHJTKFJs
    dDAM3mSZyi42W8bbAP96xBmhbApDND0fVJO3Q3GiXTAM5oNPpQ6aVeV5/whzBg==
    =rGqs
    -----END PGP PUBLIC KEY BLOCK-----
  KEY
}

resource "argocd_project_token" "deploy" {
  project     = "recorded"
  role        = "deploy"
  description = "For the pipeline"
}

resource "argocd_project_token" "renewing" {
  project      = "recorded"
  role         = "deploy"
  expires_in   = "876000h"
  renew_before = "24h"
}

resource "argocd_account_token" "robot" {
  account = "test"
}
