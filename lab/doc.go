// Lab starts a real Kubernetes control plane and a real Argo CD on free
// loopback ports, with no container engine and no root. It runs on Linux.
//
//	lab up                  print the environment to use, and run until interrupted
//	lab run -- COMMAND      run COMMAND in that environment, then stop
//	lab tools [dev|oldest]  install a set of pinned programs and print its directory
//
// With -measure, up and run do not start Argo CD's controllers, and argocd-server
// keeps its default rate limits, as the benchmark needs. ARGOCD_LINE=2.14 selects
// the older Argo CD.
package main
