# PIPELINE DEFINITION
# Name: load-graph-to-redis
# Description: Loads a graph into Redis or Valkey, and replaces the old one only when the new one is complete.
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
#    indexes: list
#    keep_ids: bool [Default: False]
#    namespace: str [Default: '']
#    neighbours: str [Default: '']
#    node_features: system.Artifact
#    node_features_uri: str [Default: '']
#    node_types: list
#    num_buckets: int [Default: 64.0]
#    num_nodes: int [Default: 0.0]
#    password: str
#    redis_url: str
#    remap_ids: bool [Default: False]
#    take_over: bool [Default: False]
#    undirected: bool [Default: False]
# Outputs:
#    generation: str
#    id_map: system.Dataset
#    metrics: system.Metrics
#    num_edges: int
#    num_nodes: int
#    receipt: system.Artifact
#    report: system.HTML
components:
  comp-load-graph-to-redis:
    executorLabel: exec-load-graph-to-redis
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
          description: The role of each column, as in dst,src,id (_ skips one); or
            by header, src=NAME,dst=NAME.
          isOptional: true
          parameterType: LIST
        delimiter:
          defaultValue: ''
          description: 'What separates the columns of a text edge list: tab, space,
            a character or ::. By default this is detected.'
          isOptional: true
          parameterType: STRING
        dry_run:
          defaultValue: false
          description: Validate the input, estimate server memory and check the servers,
            but write nothing.
          isOptional: true
          parameterType: BOOLEAN
        edge_features_uri:
          defaultValue: ''
          description: An npz, npy or table with a row for each row of edges. Give
            either edge_features_uri or the artifact edge_features.
          isOptional: true
          parameterType: STRING
        edges_uri:
          defaultValue: ''
          description: Delimited text, Parquet, npy, npz, Matrix Market, an h5ad's
            neighbour graph, a folder of shards, or a schema document (YAML) that
            describes a graph with types, times or weights. Give either edges_uri
            or the artifact edges.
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
            With none, rows are matched by position. By default this is detected.
          isOptional: true
          parameterType: STRING
        indexes:
          description: Which of in, out and edges to store. By default all three.
          isOptional: true
          parameterType: LIST
        keep_ids:
          defaultValue: false
          description: Keep the number that each node has in the live graph. New nodes
            are numbered after them.
          isOptional: true
          parameterType: BOOLEAN
        namespace:
          defaultValue: ''
          description: A prefix for all keys, so that graphs can share a server. PGL's
            reader cannot use one.
          isOptional: true
          parameterType: STRING
        neighbours:
          defaultValue: ''
          description: 'The graph of an h5ad to use as edges: a key of obsp. By default
            connectivities.'
          isOptional: true
          parameterType: STRING
        node_features_uri:
          defaultValue: ''
          description: An npz with a feature under each key, an npy, a table with
            an id column, or an h5ad. Give either node_features_uri or the artifact
            node_features.
          isOptional: true
          parameterType: STRING
        node_types:
          description: The types of the sources and the targets, as in user,movie,
            which keeps their ids apart.
          isOptional: true
          parameterType: LIST
        num_buckets:
          defaultValue: 64.0
          description: How many hashes hold the graph. PGL's reader must be given
            the same number.
          isOptional: true
          parameterType: NUMBER_INTEGER
        num_nodes:
          defaultValue: 0.0
          description: The number of nodes. By default it is the number of feature
            rows, or the highest id plus 1.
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
        remap_ids:
          defaultValue: false
          description: Number text or sparse ids from 0, write id_map, and match node
            features by id.
          isOptional: true
          parameterType: BOOLEAN
        take_over:
          defaultValue: false
          description: Replace existing keys that this graph needs, even if Headrace
            did not write them.
          isOptional: true
          parameterType: BOOLEAN
        undirected:
          defaultValue: false
          description: Store row i as the edges 2i and 2i+1, one in each direction.
          isOptional: true
          parameterType: BOOLEAN
    outputDefinitions:
      artifacts:
        id_map:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          description: A CSV of node_id,original_id, and type on a typed graph. It
            is empty unless ids are remapped.
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
          description: Nodes, edges and the estimated server memory.
        receipt:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: What was loaded, with each bucket's count and checksum, as
            JSON for check-graph.
        report:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
          description: The degree distribution, the balance over masters, and how
            the input was read.
      parameters:
        generation:
          description: A digest of the graph, which every bucket carries.
          parameterType: STRING
        num_edges:
          description: The number of directed edges; twice the rows with undirected.
          parameterType: NUMBER_INTEGER
        num_nodes:
          description: The number of nodes.
          parameterType: NUMBER_INTEGER
deploymentSpec:
  executors:
    exec-load-graph-to-redis:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --component
        - headrace.components.load_graph_to_redis:load_graph_to_redis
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
  name: load-graph-to-redis
root:
  dag:
    outputs:
      artifacts:
        id_map:
          artifactSelectors:
          - outputArtifactKey: id_map
            producerSubtask: load-graph-to-redis
        metrics:
          artifactSelectors:
          - outputArtifactKey: metrics
            producerSubtask: load-graph-to-redis
        receipt:
          artifactSelectors:
          - outputArtifactKey: receipt
            producerSubtask: load-graph-to-redis
        report:
          artifactSelectors:
          - outputArtifactKey: report
            producerSubtask: load-graph-to-redis
      parameters:
        generation:
          valueFromParameter:
            outputParameterKey: generation
            producerSubtask: load-graph-to-redis
        num_edges:
          valueFromParameter:
            outputParameterKey: num_edges
            producerSubtask: load-graph-to-redis
        num_nodes:
          valueFromParameter:
            outputParameterKey: num_nodes
            producerSubtask: load-graph-to-redis
    tasks:
      load-graph-to-redis:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-load-graph-to-redis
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
            indexes:
              componentInputParameter: indexes
            keep_ids:
              componentInputParameter: keep_ids
            namespace:
              componentInputParameter: namespace
            neighbours:
              componentInputParameter: neighbours
            node_features_uri:
              componentInputParameter: node_features_uri
            node_types:
              componentInputParameter: node_types
            num_buckets:
              componentInputParameter: num_buckets
            num_nodes:
              componentInputParameter: num_nodes
            password:
              componentInputParameter: password
            redis_url:
              componentInputParameter: redis_url
            remap_ids:
              componentInputParameter: remap_ids
            take_over:
              componentInputParameter: take_over
            undirected:
              componentInputParameter: undirected
        taskInfo:
          name: load-graph-to-redis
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
        description: The role of each column, as in dst,src,id (_ skips one); or by
          header, src=NAME,dst=NAME.
        isOptional: true
        parameterType: LIST
      delimiter:
        defaultValue: ''
        description: 'What separates the columns of a text edge list: tab, space,
          a character or ::. By default this is detected.'
        isOptional: true
        parameterType: STRING
      dry_run:
        defaultValue: false
        description: Validate the input, estimate server memory and check the servers,
          but write nothing.
        isOptional: true
        parameterType: BOOLEAN
      edge_features_uri:
        defaultValue: ''
        description: An npz, npy or table with a row for each row of edges. Give either
          edge_features_uri or the artifact edge_features.
        isOptional: true
        parameterType: STRING
      edges_uri:
        defaultValue: ''
        description: Delimited text, Parquet, npy, npz, Matrix Market, an h5ad's neighbour
          graph, a folder of shards, or a schema document (YAML) that describes a
          graph with types, times or weights. Give either edges_uri or the artifact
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
        description: The id column of node_features, by name or counted from 1. With
          none, rows are matched by position. By default this is detected.
        isOptional: true
        parameterType: STRING
      indexes:
        description: Which of in, out and edges to store. By default all three.
        isOptional: true
        parameterType: LIST
      keep_ids:
        defaultValue: false
        description: Keep the number that each node has in the live graph. New nodes
          are numbered after them.
        isOptional: true
        parameterType: BOOLEAN
      namespace:
        defaultValue: ''
        description: A prefix for all keys, so that graphs can share a server. PGL's
          reader cannot use one.
        isOptional: true
        parameterType: STRING
      neighbours:
        defaultValue: ''
        description: 'The graph of an h5ad to use as edges: a key of obsp. By default
          connectivities.'
        isOptional: true
        parameterType: STRING
      node_features_uri:
        defaultValue: ''
        description: An npz with a feature under each key, an npy, a table with an
          id column, or an h5ad. Give either node_features_uri or the artifact node_features.
        isOptional: true
        parameterType: STRING
      node_types:
        description: The types of the sources and the targets, as in user,movie, which
          keeps their ids apart.
        isOptional: true
        parameterType: LIST
      num_buckets:
        defaultValue: 64.0
        description: How many hashes hold the graph. PGL's reader must be given the
          same number.
        isOptional: true
        parameterType: NUMBER_INTEGER
      num_nodes:
        defaultValue: 0.0
        description: The number of nodes. By default it is the number of feature rows,
          or the highest id plus 1.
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
      remap_ids:
        defaultValue: false
        description: Number text or sparse ids from 0, write id_map, and match node
          features by id.
        isOptional: true
        parameterType: BOOLEAN
      take_over:
        defaultValue: false
        description: Replace existing keys that this graph needs, even if Headrace
          did not write them.
        isOptional: true
        parameterType: BOOLEAN
      undirected:
        defaultValue: false
        description: Store row i as the edges 2i and 2i+1, one in each direction.
        isOptional: true
        parameterType: BOOLEAN
  outputDefinitions:
    artifacts:
      id_map:
        artifactType:
          schemaTitle: system.Dataset
          schemaVersion: 0.0.1
        description: A CSV of node_id,original_id, and type on a typed graph. It is
          empty unless ids are remapped.
      metrics:
        artifactType:
          schemaTitle: system.Metrics
          schemaVersion: 0.0.1
        description: Nodes, edges and the estimated server memory.
      receipt:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: What was loaded, with each bucket's count and checksum, as JSON
          for check-graph.
      report:
        artifactType:
          schemaTitle: system.HTML
          schemaVersion: 0.0.1
        description: The degree distribution, the balance over masters, and how the
          input was read.
    parameters:
      generation:
        description: A digest of the graph, which every bucket carries.
        parameterType: STRING
      num_edges:
        description: The number of directed edges; twice the rows with undirected.
        parameterType: NUMBER_INTEGER
      num_nodes:
        description: The number of nodes.
        parameterType: NUMBER_INTEGER
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
