"""The shipped components."""

COMMANDS = ["fetch_model_header", "load_graph_to_redis", "export_cxg", "verify_dataset", "record_manifest", "extract_cxg", "check_graph", "clear_graph", "gate"]
