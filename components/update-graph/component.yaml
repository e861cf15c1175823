# PIPELINE DEFINITION
# Name: update-graph
# Description: Adds edges and nodes to a graph in Redis, and replaces or adds feature rows, without reloading it.
# Inputs:
#    columns: list
#    delimiter: str [Default: '']
#    dry_run: bool [Default: False]
#    edge_features: system.Artifact
#    edge_features_uri: str [Default: '']
#    edges: system.Artifact
#    edges_uri: str [Default: '']
#    embedding: str [Default: '']
#    header: bool
#    id_column: str [Default: '']
#    namespace: str [Default: '']
#    node_features: system.Artifact
#    node_features_uri: str [Default: '']
#    node_types: list
#    num_nodes: int [Default: 0.0]
#    password: str
#    redis_url: str
# Outputs:
#    generation: str
#    id_map: system.Dataset
#    metrics: system.Metrics
#    num_edges: int
#    num_nodes: int
#    receipt: system.Artifact
#    report: system.HTML
#    skipped: bool
components:
  comp-update-graph:
    executorLabel: exec-update-graph
    inputDefinitions:
      artifacts:
        edge_features:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either edge_features_uri or the artifact edge_features.
          isOptional: true
        edges:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either edges_uri or the artifact edges.
          isOptional: true
        node_features:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: Give either node_features_uri or the artifact node_features.
          isOptional: true
      parameters:
        columns:
          description: The role of each column, as in dst,src (_ skips one); or by
            header, src=NAME,dst=NAME.
          isOptional: true
          parameterType: LIST
        delimiter:
          defaultValue: ''
          description: What separates the columns of a text edge list. By default
            this is detected.
          isOptional: true
          parameterType: STRING
        dry_run:
          defaultValue: false
          description: Check the update against the live graph and report what would
            change, but write nothing.
          isOptional: true
          parameterType: BOOLEAN
        edge_features_uri:
          defaultValue: ''
          description: An npz, npy or table with a row for each row of edges, if the
            graph has edge features. Give either edge_features_uri or the artifact
            edge_features.
          isOptional: true
          parameterType: STRING
        edges_uri:
          defaultValue: ''
          description: A table of the edges to add, or a schema document (YAML) that
            lists new edges and changed rows. Give either edges_uri or the artifact
            edges.
          isOptional: true
          parameterType: STRING
        embedding:
          defaultValue: ''
          description: 'The element of an h5ad to use as node features: a key of obsm,
            or X. By default X_pca.'
          isOptional: true
          parameterType: STRING
        header:
          description: Whether the first row of a text edge list names its columns.
            By default this is detected.
          isOptional: true
          parameterType: BOOLEAN
        id_column:
          defaultValue: ''
          description: The id column of node_features, by name or counted from 1.
            By default this is detected.
          isOptional: true
          parameterType: STRING
        namespace:
          defaultValue: ''
          description: The namespace that the graph was loaded into.
          isOptional: true
          parameterType: STRING
        node_features_uri:
          defaultValue: ''
          description: A table or npz with the ids of some nodes and their rows. A
            new name adds a feature. Give either node_features_uri or the artifact
            node_features.
          isOptional: true
          parameterType: STRING
        node_types:
          description: On a typed graph, the relation of a table of edges, as in user,rates,movie,
            or the node type that node_features is for.
          isOptional: true
          parameterType: LIST
        num_nodes:
          defaultValue: 0.0
          description: The number of nodes afterwards, if ids are not remapped. By
            default it grows to fit the highest id.
          isOptional: true
          parameterType: NUMBER_INTEGER
        password:
          description: 'The password of the Redis user. A reference: env:NAME, file:PATH
            or gcp-secret:projects/P/secrets/S.'
          isOptional: true
          parameterType: STRING
        redis_url:
          description: 'The server or any node of the cluster: redis://HOST:PORT,
            or rediss:// for TLS.'
          parameterType: STRING
    outputDefinitions:
      artifacts:
        id_map:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          description: A CSV of node_id,original_id for the nodes that this update
            names by an original id.
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
          description: The numbers of new nodes, new edges and changed rows.
        receipt:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: The graph after the update, as JSON for check-graph.
        report:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
          description: What changed, and how the input was read.
      parameters:
        generation:
          description: The graph's new generation, which every bucket carries.
          parameterType: STRING
        num_edges:
          description: The number of directed edges afterwards.
          parameterType: NUMBER_INTEGER
        num_nodes:
          description: The number of nodes afterwards.
          parameterType: NUMBER_INTEGER
        skipped:
          description: Whether nothing was sent, because this update repeats the last
            one or changes nothing.
          parameterType: BOOLEAN
deploymentSpec:
  executors:
    exec-update-graph:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.update_graph:update_graph
        - --input_rules={"secrets":["password"]}
        - --protocol=kfp.dsl.executor_main
        command:
        - python3
        - -m
        - headrace.executor
        image: localhost/headrace:0.2.0
        resources:
          cpuLimit: 2.0
          cpuRequest: 2.0
          memoryLimit: 4.0
          memoryRequest: 4.0
          resourceCpuLimit: '2'
          resourceCpuRequest: '2'
          resourceMemoryLimit: 4G
          resourceMemoryRequest: 4G
pipelineInfo:
  name: update-graph
root:
  dag:
    outputs:
      artifacts:
        id_map:
          artifactSelectors:
          - outputArtifactKey: id_map
            producerSubtask: update-graph
        metrics:
          artifactSelectors:
          - outputArtifactKey: metrics
            producerSubtask: update-graph
        receipt:
          artifactSelectors:
          - outputArtifactKey: receipt
            producerSubtask: update-graph
        report:
          artifactSelectors:
          - outputArtifactKey: report
            producerSubtask: update-graph
      parameters:
        generation:
          valueFromParameter:
            outputParameterKey: generation
            producerSubtask: update-graph
        num_edges:
          valueFromParameter:
            outputParameterKey: num_edges
            producerSubtask: update-graph
        num_nodes:
          valueFromParameter:
            outputParameterKey: num_nodes
            producerSubtask: update-graph
        skipped:
          valueFromParameter:
            outputParameterKey: skipped
            producerSubtask: update-graph
    tasks:
      update-graph:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-update-graph
        inputs:
          artifacts:
            edge_features:
              componentInputArtifact: edge_features
            edges:
              componentInputArtifact: edges
            node_features:
              componentInputArtifact: node_features
          parameters:
            columns:
              componentInputParameter: columns
            delimiter:
              componentInputParameter: delimiter
            dry_run:
              componentInputParameter: dry_run
            edge_features_uri:
              componentInputParameter: edge_features_uri
            edges_uri:
              componentInputParameter: edges_uri
            embedding:
              componentInputParameter: embedding
            header:
              componentInputParameter: header
            id_column:
              componentInputParameter: id_column
            namespace:
              componentInputParameter: namespace
            node_features_uri:
              componentInputParameter: node_features_uri
            node_types:
              componentInputParameter: node_types
            num_nodes:
              componentInputParameter: num_nodes
            password:
              componentInputParameter: password
            redis_url:
              componentInputParameter: redis_url
        taskInfo:
          name: update-graph
  inputDefinitions:
    artifacts:
      edge_features:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: Give either edge_features_uri or the artifact edge_features.
        isOptional: true
      edges:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: Give either edges_uri or the artifact edges.
        isOptional: true
      node_features:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: Give either node_features_uri or the artifact node_features.
        isOptional: true
    parameters:
      columns:
        description: The role of each column, as in dst,src (_ skips one); or by header,
          src=NAME,dst=NAME.
        isOptional: true
        parameterType: LIST
      delimiter:
        defaultValue: ''
        description: What separates the columns of a text edge list. By default this
          is detected.
        isOptional: true
        parameterType: STRING
      dry_run:
        defaultValue: false
        description: Check the update against the live graph and report what would
          change, but write nothing.
        isOptional: true
        parameterType: BOOLEAN
      edge_features_uri:
        defaultValue: ''
        description: An npz, npy or table with a row for each row of edges, if the
          graph has edge features. Give either edge_features_uri or the artifact edge_features.
        isOptional: true
        parameterType: STRING
      edges_uri:
        defaultValue: ''
        description: A table of the edges to add, or a schema document (YAML) that
          lists new edges and changed rows. Give either edges_uri or the artifact
          edges.
        isOptional: true
        parameterType: STRING
      embedding:
        defaultValue: ''
        description: 'The element of an h5ad to use as node features: a key of obsm,
          or X. By default X_pca.'
        isOptional: true
        parameterType: STRING
      header:
        description: Whether the first row of a text edge list names its columns.
          By default this is detected.
        isOptional: true
        parameterType: BOOLEAN
      id_column:
        defaultValue: ''
        description: The id column of node_features, by name or counted from 1. By
          default this is detected.
        isOptional: true
        parameterType: STRING
      namespace:
        defaultValue: ''
        description: The namespace that the graph was loaded into.
        isOptional: true
        parameterType: STRING
      node_features_uri:
        defaultValue: ''
        description: A table or npz with the ids of some nodes and their rows. A new
          name adds a feature. Give either node_features_uri or the artifact node_features.
        isOptional: true
        parameterType: STRING
      node_types:
        description: On a typed graph, the relation of a table of edges, as in user,rates,movie,
          or the node type that node_features is for.
        isOptional: true
        parameterType: LIST
      num_nodes:
        defaultValue: 0.0
        description: The number of nodes afterwards, if ids are not remapped. By default
          it grows to fit the highest id.
        isOptional: true
        parameterType: NUMBER_INTEGER
      password:
        description: 'The password of the Redis user. A reference: env:NAME, file:PATH
          or gcp-secret:projects/P/secrets/S.'
        isOptional: true
        parameterType: STRING
      redis_url:
        description: 'The server or any node of the cluster: redis://HOST:PORT, or
          rediss:// for TLS.'
        parameterType: STRING
  outputDefinitions:
    artifacts:
      id_map:
        artifactType:
          schemaTitle: system.Dataset
          schemaVersion: 0.0.1
        description: A CSV of node_id,original_id for the nodes that this update names
          by an original id.
      metrics:
        artifactType:
          schemaTitle: system.Metrics
          schemaVersion: 0.0.1
        description: The numbers of new nodes, new edges and changed rows.
      receipt:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: The graph after the update, as JSON for check-graph.
      report:
        artifactType:
          schemaTitle: system.HTML
          schemaVersion: 0.0.1
        description: What changed, and how the input was read.
    parameters:
      generation:
        description: The graph's new generation, which every bucket carries.
        parameterType: STRING
      num_edges:
        description: The number of directed edges afterwards.
        parameterType: NUMBER_INTEGER
      num_nodes:
        description: The number of nodes afterwards.
        parameterType: NUMBER_INTEGER
      skipped:
        description: Whether nothing was sent, because this update repeats the last
          one or changes nothing.
        parameterType: BOOLEAN
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
