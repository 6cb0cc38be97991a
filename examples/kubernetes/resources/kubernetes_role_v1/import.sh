terraform import kubernetes_role_v1.log_reader default/log-reader
