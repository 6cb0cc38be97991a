variable "server_addr" {}

provider "argocd" {
  server_addr = var.server_addr
  plain_text  = true
  username    = "admin"
  password    = "recorded-password"
}

provider "argocd" {
  alias          = "core"
  core           = true
  core_namespace = "state-v1"
}

resource "argocd_project" "shop" {
  metadata {
    name   = "shop"
    labels = { team = "shop" }
  }
  spec {
    description  = ""
    source_repos = ["*", null]
    destination {
      server    = "*"
      namespace = "*"
    }
    cluster_resource_whitelist {
      kind = "Namespace"
    }
    orphaned_resources {}
    role {
      name     = "deploy"
      policies = ["p,proj:shop:deploy,applications,sync,shop/*,allow"]
    }
    sync_window {
      kind         = "allow"
      schedule     = "0 3 * * *"
      duration     = "1h"
      applications = ["*"]
    }
  }
}

resource "argocd_application" "helm" {
  metadata {
    name        = "helm"
    annotations = { "example.com/owner" = "shop" }
  }
  validate                  = false
  cascade                   = false
  keep_undeclared_overrides = true
  spec {
    project = argocd_project.shop.metadata[0].name
    destination {
      server    = "https://kubernetes.default.svc"
      namespace = "shop"
    }
    source {
      repo_url = "http://127.0.0.1:1/apps.git"
      path     = "chart"
      helm {
        values_object = jsonencode({ greeting = "hello", limits = { cpu = null } })
        parameter {
          name  = "db.password"
          value = "recorded-secret"
        }
      }
    }
    sync_policy {
      automated {}
      retry {
        limit = "3"
      }
    }
  }
}

resource "argocd_application" "sources" {
  provider = argocd.core
  metadata {
    name = "sources"
  }
  cascade = false
  spec {
    project = argocd_project.shop.metadata[0].name
    destination {
      name = "in-cluster"
    }
    source {
      repo_url = "http://127.0.0.1:1/apps.git"
      helm {
        value_files = ["$values/chart/values-prod.yaml"]
      }
    }
    source {
      repo_url = "http://127.0.0.1:1/values.git"
      ref      = "values"
    }
  }
}

resource "argocd_application_set" "regions" {
  metadata {
    name = "regions"
  }
  spec {
    go_template = true
    generator {
      matrix {
        generator {
          clusters {
            selector {
              match_labels = { stage = "production" }
            }
          }
        }
        generator {
          list {
            elements = [{ region = "north" }, { region = "south" }]
          }
        }
      }
    }
    template {
      metadata {
        name = "shop-{{.name}}-{{.region}}"
      }
      spec {
        project = argocd_project.shop.metadata[0].name
        destination {
          server = "{{.server}}"
        }
        source {
          repo_url = "http://127.0.0.1:1/apps.git"
        }
      }
    }
  }
}

resource "argocd_cluster" "local" {
  server     = "https://kubernetes.default.svc"
  name       = "in-cluster"
  namespaces = ["shop", "billing"]
  config {}
}

resource "argocd_cluster" "edge" {
  provider = argocd.core
  server   = "https://127.0.0.1:1/"
  name     = "edge"
  metadata {
    labels = { stage = "test" }
  }
  config {
    bearer_token_wo         = "recorded-secret"
    bearer_token_wo_version = 1
    tls_client_config {
      insecure = true
    }
  }
}

resource "argocd_repository" "password" {
  repo     = "http://127.0.0.1:1/password.git"
  project  = argocd_project.shop.metadata[0].name
  username = "git"
  password = "recorded-secret"
}

resource "argocd_repository" "write_only" {
  repo                = "http://127.0.0.1:1/write-only.git"
  project             = argocd_project.shop.metadata[0].name
  username            = "git"
  password_wo         = "recorded-secret"
  password_wo_version = 1
}

resource "argocd_repository" "url_credentials" {
  provider = argocd.core
  repo     = "http://git:recorded-secret@127.0.0.1:1/url.git"
}

resource "argocd_repository" "inheriting" {
  provider = argocd.core
  repo     = "${argocd_repository_credentials.team.url}apps.git"
}

resource "argocd_repository_credentials" "team" {
  url      = "http://127.0.0.1:1/team/"
  username = "git"
  password = "recorded-secret"
}

resource "argocd_repository_certificate" "https" {
  https {
    server_name = "git.example.com"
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
    server_name  = "[git.example.com]:2222"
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
  project      = argocd_project.shop.metadata[0].name
  role         = "deploy"
  expires_in   = "876000h"
  renew_before = "24h"
}

resource "argocd_account_token" "pipeline" {
  account = "pipeline"
}
