package engine

var (
	ForwardLogs       = forwardLogs
	IsDebugLogEnabled = isDebugLogEnabled
)
