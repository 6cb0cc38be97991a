terraform import kubernetes_role.log_reader default/log-reader
