# One application for each environment of the repository, in each region.
# A plan that would delete any of them lists them in a warning.
resource "argocd_application_set" "shop" {
  metadata {
    name = "shop"
  }

  spec {
    go_template = true

    generator {
      matrix {
        generator {
          git {
            repo_url = "https://git.example.com/apps.git"
            revision = "main"

            directory {
              path = "envs/*"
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
        name = "shop-{{.path.basename}}-{{.region}}"
      }

      spec {
        destination {
          server    = "https://kubernetes.default.svc"
          namespace = "shop-{{.path.basename}}"
        }

        source {
          repo_url = "https://git.example.com/apps.git"
          path     = "chart"
        }
      }
    }
  }
}
