metadata { name = "peer-override" }
spec {
  generator {
    list {
      elements = []
      template {
        metadata { labels = { tier = "edge" } }
        spec {
          destination { namespace = "edge" }
          source { repo_url = "http://127.0.0.1:1/edge.git" }
        }
      }
    }
  }
  generator {
    matrix {
      generator {
        clusters {
          selector { match_labels = { fleet = "none" } }
        }
      }
      generator {
        list { elements = [{ part = "dns" }] }
      }
    }
  }
  template {
    metadata { name = "peer-{{name}}" }
    spec {
      destination { server = "{{server}}" }
      source { repo_url = "http://127.0.0.1:1/site.git" }
    }
  }
}
