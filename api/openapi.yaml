components:
  schemas:
    Annotation:
      additionalProperties: false
      properties:
        bad:
          type: boolean
        duration:
          format: double
          type: number
        fields:
          type: string
        onset:
          format: double
          type: number
        text:
          type: string
      required:
        - onset
        - text
      type: object
    Browser:
      additionalProperties: false
      properties:
        audio:
          description: The sources can be listened to.
          type: boolean
        cleans:
          description: The job has a cleaned matrix.
          type: boolean
        components:
          items:
            $ref: "#/components/schemas/ComponentCard"
          type: array
        figures:
          description: The figures of one component. There is also one named thumbnail.
          items:
            $ref: "#/components/schemas/Spec"
          type: array
        order:
          description: The model of a sweep that is described.
          format: int64
          type: integer
        orders:
          items:
            format: int64
            type: integer
          type: array
        stack:
          $ref: "#/components/schemas/Stack"
          description: The channels before and after the components in exclude are removed.
        timeline:
          $ref: "#/components/schemas/Timeline"
      required:
        - components
        - figures
      type: object
    Component:
      additionalProperties: false
      properties:
        explained_variance:
          format: double
          type: number
        index:
          format: int64
          type: integer
        kurtosis:
          format: double
          type: number
        leading_features:
          items:
            $ref: "#/components/schemas/Loading"
          type: array
        leading_samples:
          items:
            $ref: "#/components/schemas/Loading"
          type: array
        near_gaussian:
          type: boolean
        order:
          format: int64
          type: integer
        reference_correlation:
          additionalProperties:
            format: double
            type: number
          type: object
        skewness:
          format: double
          type: number
        stability:
          format: double
          type: number
      required:
        - index
        - explained_variance
        - kurtosis
        - skewness
        - near_gaussian
      type: object
    ComponentCard:
      additionalProperties: false
      properties:
        index:
          format: int64
          type: integer
        name:
          description: The name that it came with from a dictionary.
          type: string
        share:
          description: Its share of the variance.
          type: string
        statistics:
          items:
            $ref: "#/components/schemas/Fact"
          type: array
        suggested:
          description: It is in suggested_exclude.
          type: boolean
      required:
        - index
        - share
        - statistics
      type: object
    Components:
      additionalProperties: false
      properties:
        components:
          items:
            $ref: "#/components/schemas/Component"
          type: array
      required:
        - components
      type: object
    Condition:
      additionalProperties: false
      properties:
        in:
          items:
            type: string
          type: array
        name:
          type: string
      required:
        - name
        - in
      type: object
    Dataset:
      additionalProperties: false
      properties:
        annotations:
          items:
            $ref: "#/components/schemas/Annotation"
          type: array
        channel_names:
          items:
            type: string
          type: array
        channel_types:
          description: Empty for a channel of which the file does not say.
          items:
            type: string
          type: array
        channels:
          format: int64
          type: integer
        created_at:
          format: date-time
          type: string
        files:
          items:
            $ref: "#/components/schemas/File"
          type: array
        format:
          type: string
        id:
          format: uuid
          type: string
        ignored_columns:
          description: Times, indices and text, which are kept but are not channels.
          items:
            type: string
          type: array
        missing:
          description: The number of missing cells.
          format: int64
          type: integer
        name:
          type: string
        owner:
          type: string
        positions:
          additionalProperties:
            items:
              format: double
              type: number
            maxItems: 3
            minItems: 3
            type: array
          description: "Electrode positions by channel name: x to the right ear, y to the nose, z up."
          type: object
        row_names:
          items:
            type: string
          type: array
        sample_rate:
          description: In hertz, or null if it is unknown.
          format: double
          type:
            - number
            - "null"
        samples:
          format: int64
          type: integer
        segments:
          description: The start of each epoch or stretch after the first.
          items:
            $ref: "#/components/schemas/Segment"
          type: array
        sha256:
          description: Of the file as it came. For several files, of their digests in hexadecimal, each followed by a newline.
          type: string
        sparse:
          type: boolean
        units:
          description: Empty for a channel of which the file does not say.
          items:
            type: string
          type: array
        volume_shape:
          description: The grid of a NIfTI image.
          items:
            format: int64
            type: integer
          type: array
        warnings:
          items:
            $ref: "#/components/schemas/Warning"
          type: array
      required:
        - id
        - name
        - owner
        - format
        - samples
        - channels
        - channel_names
        - channel_types
        - units
        - row_names
        - sample_rate
        - missing
        - sparse
        - ignored_columns
        - annotations
        - segments
        - positions
        - sha256
        - files
        - warnings
        - created_at
      type: object
    Fact:
      additionalProperties: false
      properties:
        label:
          type: string
        value:
          type: string
      required:
        - label
        - value
      type: object
    Failure:
      additionalProperties: false
      properties:
        code:
          type: string
        message:
          type: string
      required:
        - code
        - message
      type: object
    File:
      additionalProperties: false
      properties:
        name:
          type: string
        sha256:
          type: string
        size:
          format: int64
          type: integer
        url:
          description: Where to download it as it came.
          type: string
      required:
        - name
        - size
        - sha256
        - url
      type: object
    Format:
      additionalProperties: false
      properties:
        extensions:
          items:
            type: string
          type: array
        media_types:
          items:
            type: string
          type: array
        model:
          description: Whether a model can be downloaded in it.
          type: boolean
        name:
          type: string
        read:
          description: Whether it can be uploaded.
          type: boolean
        write:
          description: Whether a matrix can be downloaded in it.
          type: boolean
      required:
        - name
        - read
        - write
        - model
        - extensions
        - media_types
      type: object
    Job:
      additionalProperties: false
      properties:
        created_at:
          format: date-time
          type: string
        dataset_id:
          description: Of a group, the first.
          format: uuid
          type: string
        dataset_ids:
          items:
            type: string
          type: array
        error:
          anyOf:
            - $ref: "#/components/schemas/Failure"
            - type: "null"
          description: Null unless the job failed.
        finished_at:
          format: date-time
          type:
            - string
            - "null"
        id:
          format: uuid
          type: string
        kind:
          type: string
        matrices:
          items:
            $ref: "#/components/schemas/Matrix"
          type: array
        owner:
          type: string
        params:
          description: An object, with every default filled in.
        progress:
          $ref: "#/components/schemas/Progress"
        result:
          description: An object whose members depend on the kind. Null until the job has succeeded.
        started_at:
          format: date-time
          type:
            - string
            - "null"
        status:
          enum:
            - queued
            - running
            - succeeded
            - failed
            - cancelled
          type: string
        warnings:
          items:
            $ref: "#/components/schemas/Warning"
          type: array
      required:
        - id
        - kind
        - owner
        - dataset_id
        - dataset_ids
        - status
        - params
        - progress
        - result
        - warnings
        - error
        - matrices
        - created_at
        - started_at
        - finished_at
      type: object
    JobRequest:
      additionalProperties: false
      properties:
        dataset_id:
          type: string
        dataset_ids:
          description: In place of dataset_id, to fit one model to a group.
          items:
            type: string
          type: array
        kind:
          enum:
            - whiten
            - order
            - ica
            - reliability
            - sweep
            - nmf
            - nmf_rank
            - factor
            - apply
          type: string
        params:
          anyOf:
            - $ref: "#/components/schemas/whiten_params"
            - $ref: "#/components/schemas/order_params"
            - $ref: "#/components/schemas/ica_params"
            - $ref: "#/components/schemas/reliability_params"
            - $ref: "#/components/schemas/sweep_params"
            - $ref: "#/components/schemas/nmf_params"
            - $ref: "#/components/schemas/nmf_rank_params"
            - $ref: "#/components/schemas/factor_params"
            - $ref: "#/components/schemas/apply_params"
          description: The parameters of the kind that is named.
      required:
        - kind
      type: object
    Kind:
      additionalProperties: false
      properties:
        groups:
          description: Whether it takes dataset_ids.
          type: boolean
        name:
          type: string
        params:
          items:
            $ref: "#/components/schemas/Param"
          type: array
        summary:
          type: string
      required:
        - name
        - summary
        - groups
        - params
      type: object
    ListFormat:
      additionalProperties: false
      properties:
        items:
          items:
            $ref: "#/components/schemas/Format"
          type: array
      required:
        - items
      type: object
    ListKind:
      additionalProperties: false
      properties:
        items:
          items:
            $ref: "#/components/schemas/Kind"
          type: array
      required:
        - items
      type: object
    Loading:
      additionalProperties: false
      properties:
        name:
          type: string
        weight:
          format: double
          type: number
      required:
        - name
        - weight
      type: object
    Matrix:
      additionalProperties: false
      properties:
        in_model:
          type: boolean
        name:
          type: string
        order:
          format: int64
          type: integer
        rank:
          format: int64
          type: integer
        shape:
          items:
            format: int64
            type: integer
          maxItems: 2
          minItems: 2
          type: array
        url:
          description: Where to download it.
          type: string
      required:
        - url
        - name
        - shape
      type: object
    PageDataset:
      additionalProperties: false
      properties:
        items:
          items:
            $ref: "#/components/schemas/Dataset"
          type: array
        next_cursor:
          description: Null on the last page.
          type:
            - string
            - "null"
      required:
        - items
        - next_cursor
      type: object
    PageJob:
      additionalProperties: false
      properties:
        items:
          items:
            $ref: "#/components/schemas/Job"
          type: array
        next_cursor:
          description: Null on the last page.
          type:
            - string
            - "null"
      required:
        - items
        - next_cursor
      type: object
    Paragraph:
      additionalProperties: false
      properties:
        references:
          items:
            type: string
          type: array
        text:
          type: string
      required:
        - text
        - references
      type: object
    Param:
      additionalProperties: false
      properties:
        above:
          format: double
          type: number
        choices:
          items:
            type: string
          type: array
        default: {}
        description:
          type: string
        group:
          type: string
        max:
          format: double
          type: number
        min:
          format: double
          type: number
        name:
          type: string
        required:
          type: boolean
        types:
          items:
            type: string
          type: array
        when:
          $ref: "#/components/schemas/Condition"
      required:
        - name
        - types
        - description
      type: object
    Preview:
      additionalProperties: false
      properties:
        rows:
          description: The first samples of the first channels. Missing is null.
          items:
            items:
              format: double
              type:
                - number
                - "null"
            type: array
          type: array
        stack:
          $ref: "#/components/schemas/Stack"
          description: Present when the rows follow each other in time.
        timeline:
          $ref: "#/components/schemas/Timeline"
        volume:
          $ref: "#/components/schemas/Spec"
          description: Present for NIfTI.
      required:
        - rows
      type: object
    Problem:
      additionalProperties: false
      properties:
        code:
          description: The class of error, for programs.
          type: string
        detail:
          description: What is wrong, where, and what to do.
          type: string
        field:
          description: The parameter or option at fault.
          type: string
        status:
          format: int64
          type: integer
        title:
          type: string
      required:
        - title
        - status
        - detail
        - code
      type: object
    Progress:
      additionalProperties: false
      properties:
        fraction:
          description: From 0 to 1.
          format: double
          type: number
        stage:
          type: string
      required:
        - stage
        - fraction
      type: object
    Segment:
      additionalProperties: false
      properties:
        gap:
          format: double
          type: number
        sample:
          format: int64
          type: integer
      required:
        - sample
      type: object
    Spec:
      additionalProperties: false
      properties:
        caption:
          type: string
        height:
          description: The height that suits it, in pixels.
          format: int64
          type: integer
        name:
          type: string
        timed:
          description: It takes start and end.
          type: boolean
        title:
          type: string
        wide:
          description: It wants a whole row.
          type: boolean
      required:
        - name
        - title
        - height
      type: object
    Stack:
      additionalProperties: false
      properties:
        channels:
          format: int64
          type: integer
        figure:
          $ref: "#/components/schemas/Spec"
        page:
          description: The channels drawn at once, from first_channel on.
          format: int64
          type: integer
      required:
        - figure
        - channels
        - page
      type: object
    Timeline:
      additionalProperties: false
      properties:
        rate:
          description: In hertz; absent when unknown.
          format: double
          type: number
        samples:
          format: int64
          type: integer
        window:
          description: The samples that a figure shows unless it is told otherwise.
          format: int64
          type: integer
      required:
        - samples
        - window
      type: object
    View:
      additionalProperties: false
      properties:
        browser:
          $ref: "#/components/schemas/Browser"
          description: Absent for a job without components.
        figures:
          description: The figures of the whole fit.
          items:
            $ref: "#/components/schemas/Spec"
          type: array
        figures_first:
          description: They are the job's answer, and come before its components.
          type: boolean
        formats:
          description: The download formats that suit the data, the best first.
          items:
            type: string
          type: array
        methods:
          $ref: "#/components/schemas/Paragraph"
        model:
          description: The job has a model file.
          type: boolean
        summary:
          items:
            $ref: "#/components/schemas/Fact"
          type: array
        title:
          type: string
        version:
          description: Of the icad that ran the job.
          type: string
      required:
        - title
        - summary
        - figures
        - methods
        - version
        - formats
      type: object
    Warning:
      additionalProperties: false
      properties:
        code:
          type: string
        message:
          type: string
      required:
        - code
        - message
      type: object
    apply_params:
      additionalProperties: false
      description: Put a fitted model to another dataset. On NIfTI series this is dual regression.
      properties:
        model_job_id:
          description: The finished job whose model to use. Channels are matched by name, and units converted.
          format: uuid
          type: string
        timeout_seconds:
          description: Fail the job if it runs for longer than this. Time in the queue does not count. By default there is no limit.
          exclusiveMinimum: 0
          maximum: 1000000000
          type: number
      required:
        - model_job_id
      type: object
    factor_params:
      additionalProperties: false
      description: Fit a Bayesian factor model, which finds the number of components and gives each entry a credible interval.
      properties:
        burn_in:
          description: How many draws each chain discards first. The default is 300, or 150 above 50,000 cells. Only when inference is gibbs.
          maximum: 1000000000
          minimum: 0
          type: integer
        chains:
          description: How many chains to run. Only when inference is gibbs.
          maximum: 64
          minimum: 1
          type: integer
        channels:
          description: The channels to fit, by name or by position from 0. The default is all but trigger channels.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        components:
          description: "An upper bound: the job keeps only the components that the data support. The default is 20."
          minimum: 1
          type: integer
        credible_level:
          default: 0.9
          description: The posterior probability between each _lower and _upper.
          maximum: 0.99
          minimum: 0.5
          type: number
        draws:
          description: How many draws each chain takes after burn_in. The default is 1,000, or 400 above 50,000 cells. Only when inference is gibbs.
          maximum: 1000000000
          minimum: 4
          type: integer
        exclude_channels:
          description: Channels to leave out of the fit, by name or by position from 0. They pass through cleaned unchanged.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        inference:
          default: gibbs
          description: gibbs samples the posterior. variational is several times faster, but its intervals are too narrow.
          enum:
            - gibbs
            - variational
          type: string
        max_iterations:
          description: The most iterations to take at each rank. Only when inference is variational.
          maximum: 1000000000
          minimum: 1
          type: integer
        model:
          default: auto
          description: gaussian has Gaussian noise, and components that each sample may select or not. poisson is the Gamma-Poisson model of counts. auto is poisson when every value is a count.
          enum:
            - auto
            - gaussian
            - poisson
          type: string
        offset:
          anyOf:
            - type: boolean
            - enum:
                - auto
              type: string
          description: Whether each channel has a constant of its own, which is the matrix mean. auto adds one if that raises the lower bound. Only when model is gaussian.
        prior_mixing_shape:
          anyOf:
            - maximum: 1000000
              minimum: 0.03
              type: number
            - enum:
                - auto
              type: string
          description: The same for mixing. Only when model is poisson.
        prior_noise_pooling:
          anyOf:
            - maximum: 1000000
              minimum: 0.03
              type: number
            - enum:
                - auto
              type: string
          description: The gamma shape of the channels' noise precisions. A large one makes them equal. auto learns it. Only when model is gaussian.
        prior_noise_rate:
          description: The rate of that prior. Only when model is gaussian.
          maximum: 1000000
          minimum: 1e-12
          type: number
        prior_noise_shape:
          description: The shape of the gamma prior of the typical noise variance, as a share of the data's variance. Only when model is gaussian.
          maximum: 1000000
          minimum: 1e-12
          type: number
        prior_selected:
          description: With prior_unselected, the beta prior of the share of samples that select a component. Only when model is gaussian.
          maximum: 1000000
          minimum: 1e-12
          type: number
        prior_size_scale:
          description: The scale of that prior, as a share of the mean count. Only when model is poisson.
          maximum: 1000000
          minimum: 1e-12
          type: number
        prior_size_shape:
          description: The shape of the inverse-gamma prior of what a component adds to the average cell. Only when model is poisson.
          maximum: 1000000
          minimum: 1e-12
          type: number
        prior_sources_shape:
          anyOf:
            - maximum: 1000000
              minimum: 0.03
              type: number
            - enum:
                - auto
              type: string
          description: The gamma shape of the entries of sources. Below 1 they are sparse. auto learns it. Only when model is poisson.
        prior_unselected:
          description: Raise it to favour components that few samples select. Only when model is gaussian.
          maximum: 1000000
          minimum: 1e-12
          type: number
        prior_weight_mean:
          description: The prior variance of the mean of a component's weights, as a multiple of their variance. Only when model is gaussian.
          maximum: 1000000
          minimum: 1e-12
          type: number
        prior_weight_scale:
          description: The scale of that prior, as a share of the data's variance. Only when model is gaussian.
          maximum: 1000000
          minimum: 1e-12
          type: number
        prior_weight_shape:
          description: The shape of the inverse-gamma prior of the variance of a component's weights. Only when model is gaussian.
          maximum: 1000000
          minimum: 1e-12
          type: number
        ranks:
          description: Fit each of these numbers of components, and compare them by the lower bound. The default searches up to components.
          items:
            minimum: 1
            type: integer
          type: array
        seed:
          default: 0
          description: Seeds every random choice. The same data, parameters and seed give the same bytes.
          minimum: 0
          type: integer
        timeout_seconds:
          description: Fail the job if it runs for longer than this. Time in the queue does not count. By default there is no limit.
          exclusiveMinimum: 0
          maximum: 1000000000
          type: number
        tolerance:
          description: Stop when an iteration raises the lower bound by less than this many nats for each entry of the factors. Only when inference is variational.
          exclusiveMinimum: 0
          type: number
      type: object
    ica_params:
      additionalProperties: false
      description: Separate the channels into independent components.
      properties:
        algorithm:
          description: The method. The default is adaptive, or gaussian_moments after bias_corrected whitening.
          enum:
            - adaptive
            - picard
            - fastica
            - infomax
            - orthogonal_gradient
            - gaussian_moments
            - jade
            - sobi
            - amuse
            - probabilistic
          type: string
        channels:
          description: The channels to fit, by name or by position from 0. The default is all but trigger channels.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        components:
          anyOf:
            - exclusiveMinimum: 0
              type: integer
            - exclusiveMinimum: 0
              type: number
            - enum:
                - auto
                - rank
                - aic
                - mdl
                - laplace
              type: string
          default: auto
          description: "How many components to keep: a number, a share of the variance below 1, or a rule. auto drops only directions that are null or part of a flat Gaussian floor."
        contrast:
          description: "What to optimise: approximate negentropy, squared kurtosis, or the plain sum of the nonlinearity's means. Only when algorithm is orthogonal_gradient."
          enum:
            - negentropy
            - kurtosis
            - sum
          type: string
        decimate:
          description: Fit one sample in so many, after filtering.
          maximum: 1000000
          minimum: 1
          type: integer
        deflation:
          description: Find the components one after another, not all at once. Only when algorithm is fastica or gaussian_moments.
          type: boolean
        exclude_channels:
          description: Channels to leave out of the fit, by name or by position from 0. They pass through cleaned unchanged.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        exclude_samples:
          description: Ranges [start, end) of samples, from 0, to leave out of the fit. Spans that the file marks as bad are left out too.
          items:
            items:
              minimum: 0
              type: integer
            maxItems: 2
            minItems: 2
            type: array
          type: array
        extended:
          description: Allow sources with lighter tails than a Gaussian. Only when algorithm is picard or infomax.
          type: boolean
        highpass_hz:
          description: Remove slower changes from what is fitted, with no shift of phase. 1 suits EEG and MEG.
          exclusiveMinimum: 0
          type: number
        inference:
          description: Use each sample's most probable sources, or draw them by stochastic EM. Only when algorithm is probabilistic.
          enum:
            - mode
            - saem
          type: string
        init_job_id:
          description: Start from the model of this finished job.
          format: uuid
          type: string
        lags:
          description: The lags, in fitted samples. The default is 1 to 100 (at most a third of the samples) for sobi, and 1 for amuse. Only when algorithm is sobi or amuse.
          items:
            minimum: 1
            type: integer
          type: array
        lowpass_hz:
          description: Remove faster changes from what is fitted, with no shift of phase.
          exclusiveMinimum: 0
          type: number
        mask_dataset_id:
          description: "For NIfTI: a volume on the same grid, whose non-zero voxels are fitted. The default leaves out the background."
          format: uuid
          type: string
        max_iterations:
          description: The most iterations to take. The default depends on the algorithm.
          maximum: 1000000000
          minimum: 1
          type: integer
        missing:
          default: error
          description: Whether a missing cell in a fitted channel is refused, or its sample left out of the fit.
          enum:
            - error
            - skip
          type: string
        noise_covariance:
          description: The known covariance of the noise, with a row for every channel or for every fitted one. Directions are then ranked by signal to noise.
          items:
            items:
              type: number
            type: array
          type: array
        noise_variance:
          description: The known variance of white noise on every channel, in the dataset's units squared. The default is the mean of the dropped eigenvalues.
          exclusiveMinimum: 0
          type: number
        nonlinearity:
          description: The contrast function. exp is the most robust to outliers, and cube the least. Only when algorithm is fastica or gaussian_moments or orthogonal_gradient.
          enum:
            - logcosh
            - exp
            - cube
          type: string
        orthogonal:
          description: Keep the sources exactly uncorrelated. Only when algorithm is picard.
          type: boolean
        reference_channels:
          description: Channels that record an artifact, to correlate with each component. The default is those marked or named as EOG or ECG.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        reference_threshold:
          default: 0.45
          description: A component is suggested for exclusion when its correlation with a reference passes this in size.
          exclusiveMinimum: 0
          maximum: 1
          type: number
        reject_amplitude:
          description: Leave out each second whose peak-to-peak size, after filtering, passes this on any fitted channel. It is in the dataset's units.
          exclusiveMinimum: 0
          type: number
        retraction:
          description: How a step returns to the orthogonal matrices. Only when algorithm is orthogonal_gradient.
          enum:
            - exponential
            - polar
          type: string
        scale:
          default: auto
          description: How channels are weighed in PCA, order, explained variance and sign. auto evens out groups of channels that differ in unit, type or (over 1,000 times) size; channel standardises each.
          enum:
            - auto
            - channel
            - none
          type: string
        seed:
          default: 0
          description: Seeds every random choice. The same data, parameters and seed give the same bytes.
          minimum: 0
          type: integer
        sort:
          default: variance
          description: Number the components by falling explained variance, or by falling kurtosis.
          enum:
            - variance
            - kurtosis
          type: string
        subject_components:
          description: "For a group of NIfTI series: the principal components kept of each before they are stacked. The default is 100, fewer for over ten subjects, and at least twice components."
          minimum: 1
          type: integer
        temporal_whitening:
          description: The order of one autoregressive filter, fitted to all channels and applied to each before the fit.
          maximum: 1000
          minimum: 0
          type: integer
        timeout_seconds:
          description: Fail the job if it runs for longer than this. Time in the queue does not count. By default there is no limit.
          exclusiveMinimum: 0
          maximum: 1000000000
          type: number
        tolerance:
          description: The fit has converged when its residual falls under this. The default depends on the algorithm.
          exclusiveMinimum: 0
          type: number
        whitening:
          description: The whitening before the fit. The default is pca, or bias_corrected for gaussian_moments and probabilistic, and where noise is given and the algorithm can use it.
          enum:
            - pca
            - zca
            - cholesky
            - bias_corrected
          type: string
      type: object
    nmf_params:
      additionalProperties: false
      description: Factor a non-negative matrix into non-negative parts, such as gene programmes, signatures or topics.
      properties:
        channels:
          description: The channels to fit, by name or by position from 0. The default is all but trigger channels.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        components:
          description: The number of components. It is needed unless a dictionary or init_job_id gives it; nmf_rank helps to choose it.
          minimum: 1
          type: integer
        dictionary_dataset_id:
          description: A dataset that holds one factor, so that only the other is fitted. It is matched by name to the rows or the channels.
          format: uuid
          type: string
        exclude_channels:
          description: Channels to leave out of the fit, by name or by position from 0. They pass through cleaned unchanged.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        factor_tolerance:
          description: Also stop when an iteration changes mixing by less than this share of its size. The default is 1e-6.
          minimum: 0
          type: number
        init:
          description: How the first start is made. The default is nndsvd, and random in nmf_rank.
          enum:
            - nndsvd
            - random
          type: string
        init_job_id:
          description: Start from the model of this finished job.
          format: uuid
          type: string
        l1_mixing:
          default: 0
          description: "Strength of an L1 penalty that makes mixing sparser, with the other factor at unit length. It does not depend on the data's scale: under frobenius, 1 shrinks each entry by the root mean square of the data."
          maximum: 1000000
          minimum: 0
          type: number
        l1_sources:
          default: 0
          description: "Strength of an L1 penalty that makes sources sparser, with the other factor at unit length. It does not depend on the data's scale: under frobenius, 1 shrinks each entry by the root mean square of the data."
          maximum: 1000000
          minimum: 0
          type: number
        loss:
          default: auto
          description: frobenius is least squares, kl the Poisson likelihood of counts, and l1 resists gross outliers. auto is kl when every value is a whole number, and else frobenius.
          enum:
            - auto
            - frobenius
            - kl
            - l1
          type: string
        max_iterations:
          description: The most iterations to take. The default is 2,000, or 500 with a dictionary.
          maximum: 1000000000
          minimum: 1
          type: integer
        normalize:
          description: Which factor has columns of unit size, and by which norm. The default is mixing_l2; in nmf_rank it is the factor that the consensus is not over.
          enum:
            - mixing_l2
            - mixing_l1
            - mixing_max
            - sources_l2
            - sources_l1
            - sources_max
          type: string
        restarts:
          description: How many starts to run, keeping the one that ends lowest. Those after the first are random. The default is 1.
          maximum: 1000
          minimum: 1
          type: integer
        seed:
          default: 0
          description: Seeds every random choice. The same data, parameters and seed give the same bytes.
          minimum: 0
          type: integer
        solver:
          default: auto
          description: hals is accelerated coordinate descent. multiplicative is Lee and Seung's rules, which never raise the loss, and extrapolated is those with momentum. online streams the data from disk. auto picks the fastest, and online when the data do not fit in memory.
          enum:
            - auto
            - hals
            - multiplicative
            - extrapolated
            - online
          type: string
        timeout_seconds:
          description: Fail the job if it runs for longer than this. Time in the queue does not count. By default there is no limit.
          exclusiveMinimum: 0
          maximum: 1000000000
          type: number
        tolerance:
          anyOf:
            - exclusiveMinimum: 0
              type: number
            - enum:
                - auto
              type: string
          default: auto
          description: Stop when an iteration lowers the loss by less than this share. A loss far below that of a 1% error counts as about that. auto suits it to the matrix's shape, and is strictest for small ones. With a dictionary it bounds the relative step of each row.
        weights_dataset_id:
          description: A dataset of the same shape, whose values multiply each cell's loss. Zero or missing leaves the cell out.
          format: uuid
          type: string
      type: object
    nmf_rank_params:
      additionalProperties: false
      description: Compare NMF ranks by held-out error and by the consensus of repeated runs, and recommend one.
      properties:
        channels:
          description: The channels to fit, by name or by position from 0. The default is all but trigger channels.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        consensus_over:
          description: What the consensus groups. The default is the shorter axis.
          enum:
            - samples
            - channels
          type: string
        exclude_channels:
          description: Channels to leave out of the fit, by name or by position from 0. They pass through cleaned unchanged.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        factor_tolerance:
          description: Also stop when an iteration changes mixing by less than this share of its size. The default is 1e-6.
          minimum: 0
          type: number
        init:
          description: How the first start is made. The default is nndsvd, and random in nmf_rank.
          enum:
            - nndsvd
            - random
          type: string
        l1_mixing:
          default: 0
          description: "Strength of an L1 penalty that makes mixing sparser, with the other factor at unit length. It does not depend on the data's scale: under frobenius, 1 shrinks each entry by the root mean square of the data."
          maximum: 1000000
          minimum: 0
          type: number
        l1_sources:
          default: 0
          description: "Strength of an L1 penalty that makes sources sparser, with the other factor at unit length. It does not depend on the data's scale: under frobenius, 1 shrinks each entry by the root mean square of the data."
          maximum: 1000000
          minimum: 0
          type: number
        loss:
          default: auto
          description: frobenius is least squares, kl the Poisson likelihood of counts, and l1 resists gross outliers. auto is kl when every value is a whole number, and else frobenius.
          enum:
            - auto
            - frobenius
            - kl
            - l1
          type: string
        max_iterations:
          description: The most iterations to take. The default is 2,000, or 500 with a dictionary.
          maximum: 1000000000
          minimum: 1
          type: integer
        normalize:
          description: Which factor has columns of unit size, and by which norm. The default is mixing_l2; in nmf_rank it is the factor that the consensus is not over.
          enum:
            - mixing_l2
            - mixing_l1
            - mixing_max
            - sources_l2
            - sources_l1
            - sources_max
          type: string
        ranks:
          description: The ranks to compare. The default is 1 to 8, or as many as the matrix allows.
          items:
            minimum: 1
            type: integer
          type: array
        restarts:
          description: How many starts to run, keeping the one that ends lowest. Those after the first are random. The default is 1.
          maximum: 1000
          minimum: 1
          type: integer
        runs:
          default: 20
          description: How many fits, from different starts, make each rank's consensus.
          maximum: 1000
          minimum: 2
          type: integer
        seed:
          default: 0
          description: Seeds every random choice. The same data, parameters and seed give the same bytes.
          minimum: 0
          type: integer
        solver:
          default: auto
          description: hals is accelerated coordinate descent. multiplicative is Lee and Seung's rules, which never raise the loss, and extrapolated is those with momentum. online streams the data from disk. auto picks the fastest, and online when the data do not fit in memory.
          enum:
            - auto
            - hals
            - multiplicative
            - extrapolated
            - online
          type: string
        timeout_seconds:
          description: Fail the job if it runs for longer than this. Time in the queue does not count. By default there is no limit.
          exclusiveMinimum: 0
          maximum: 1000000000
          type: number
        tolerance:
          anyOf:
            - exclusiveMinimum: 0
              type: number
            - enum:
                - auto
              type: string
          default: auto
          description: Stop when an iteration lowers the loss by less than this share. A loss far below that of a 1% error counts as about that. auto suits it to the matrix's shape, and is strictest for small ones. With a dictionary it bounds the relative step of each row.
        weights_dataset_id:
          description: A dataset of the same shape, whose values multiply each cell's loss. Zero or missing leaves the cell out.
          format: uuid
          type: string
      type: object
    order_params:
      additionalProperties: false
      description: Estimate the number of sources, by several criteria.
      properties:
        channels:
          description: The channels to fit, by name or by position from 0. The default is all but trigger channels.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        decimate:
          description: Fit one sample in so many, after filtering.
          maximum: 1000000
          minimum: 1
          type: integer
        exclude_channels:
          description: Channels to leave out of the fit, by name or by position from 0. They pass through cleaned unchanged.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        exclude_samples:
          description: Ranges [start, end) of samples, from 0, to leave out of the fit. Spans that the file marks as bad are left out too.
          items:
            items:
              minimum: 0
              type: integer
            maxItems: 2
            minItems: 2
            type: array
          type: array
        highpass_hz:
          description: Remove slower changes from what is fitted, with no shift of phase. 1 suits EEG and MEG.
          exclusiveMinimum: 0
          type: number
        lowpass_hz:
          description: Remove faster changes from what is fitted, with no shift of phase.
          exclusiveMinimum: 0
          type: number
        mask_dataset_id:
          description: "For NIfTI: a volume on the same grid, whose non-zero voxels are fitted. The default leaves out the background."
          format: uuid
          type: string
        missing:
          default: error
          description: Whether a missing cell in a fitted channel is refused, or its sample left out of the fit.
          enum:
            - error
            - skip
          type: string
        reject_amplitude:
          description: Leave out each second whose peak-to-peak size, after filtering, passes this on any fitted channel. It is in the dataset's units.
          exclusiveMinimum: 0
          type: number
        scale:
          default: auto
          description: How channels are weighed in PCA, order, explained variance and sign. auto evens out groups of channels that differ in unit, type or (over 1,000 times) size; channel standardises each.
          enum:
            - auto
            - channel
            - none
          type: string
        seed:
          default: 0
          description: Seeds every random choice. The same data, parameters and seed give the same bytes.
          minimum: 0
          type: integer
        subject_components:
          description: "For a group of NIfTI series: the principal components kept of each before they are stacked. The default is 100, fewer for over ten subjects, and at least twice components."
          minimum: 1
          type: integer
        subsample:
          anyOf:
            - maximum: 1000000000
              minimum: 1
              type: integer
            - enum:
                - auto
              type: string
          default: auto
          description: auto finds the step at which samples are as good as independent, and corrects for how few are left. A number gives the plain criteria on every so-manyth sample (in NIfTI, along each axis).
        temporal_whitening:
          description: The order of one autoregressive filter, fitted to all channels and applied to each before the fit.
          maximum: 1000
          minimum: 0
          type: integer
        timeout_seconds:
          description: Fail the job if it runs for longer than this. Time in the queue does not count. By default there is no limit.
          exclusiveMinimum: 0
          maximum: 1000000000
          type: number
        variance:
          default: 0.99
          description: The share of the variance that the estimate named variance keeps.
          exclusiveMinimum: 0
          maximum: 1
          type: number
      type: object
    reliability_params:
      additionalProperties: false
      description: Separate the channels many times, and report which components come back.
      properties:
        algorithm:
          description: The method. The default is adaptive, or gaussian_moments after bias_corrected whitening.
          enum:
            - adaptive
            - picard
            - fastica
            - infomax
            - orthogonal_gradient
            - gaussian_moments
            - jade
            - sobi
            - amuse
            - probabilistic
          type: string
        channels:
          description: The channels to fit, by name or by position from 0. The default is all but trigger channels.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        components:
          anyOf:
            - exclusiveMinimum: 0
              type: integer
            - exclusiveMinimum: 0
              type: number
            - enum:
                - auto
                - rank
                - aic
                - mdl
                - laplace
              type: string
          default: auto
          description: "How many components to keep: a number, a share of the variance below 1, or a rule. auto drops only directions that are null or part of a flat Gaussian floor."
        contrast:
          description: "What to optimise: approximate negentropy, squared kurtosis, or the plain sum of the nonlinearity's means. Only when algorithm is orthogonal_gradient."
          enum:
            - negentropy
            - kurtosis
            - sum
          type: string
        decimate:
          description: Fit one sample in so many, after filtering.
          maximum: 1000000
          minimum: 1
          type: integer
        deflation:
          description: Find the components one after another, not all at once. Only when algorithm is fastica or gaussian_moments.
          type: boolean
        exclude_channels:
          description: Channels to leave out of the fit, by name or by position from 0. They pass through cleaned unchanged.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        exclude_samples:
          description: Ranges [start, end) of samples, from 0, to leave out of the fit. Spans that the file marks as bad are left out too.
          items:
            items:
              minimum: 0
              type: integer
            maxItems: 2
            minItems: 2
            type: array
          type: array
        extended:
          description: Allow sources with lighter tails than a Gaussian. Only when algorithm is picard or infomax.
          type: boolean
        highpass_hz:
          description: Remove slower changes from what is fitted, with no shift of phase. 1 suits EEG and MEG.
          exclusiveMinimum: 0
          type: number
        inference:
          description: Use each sample's most probable sources, or draw them by stochastic EM. Only when algorithm is probabilistic.
          enum:
            - mode
            - saem
          type: string
        init_job_id:
          description: Start from the model of this finished job.
          format: uuid
          type: string
        lags:
          description: The lags, in fitted samples. The default is 1 to 100 (at most a third of the samples) for sobi, and 1 for amuse. Only when algorithm is sobi or amuse.
          items:
            minimum: 1
            type: integer
          type: array
        lowpass_hz:
          description: Remove faster changes from what is fitted, with no shift of phase.
          exclusiveMinimum: 0
          type: number
        mask_dataset_id:
          description: "For NIfTI: a volume on the same grid, whose non-zero voxels are fitted. The default leaves out the background."
          format: uuid
          type: string
        max_iterations:
          description: The most iterations to take. The default depends on the algorithm.
          maximum: 1000000000
          minimum: 1
          type: integer
        method:
          default: icasso
          description: icasso clusters the estimates of many runs; raicar aligns the runs and ranks the components; split_half asks whether a component comes back in separate halves of the data.
          enum:
            - icasso
            - raicar
            - split_half
          type: string
        missing:
          default: error
          description: Whether a missing cell in a fitted channel is refused, or its sample left out of the fit.
          enum:
            - error
            - skip
          type: string
        noise_covariance:
          description: The known covariance of the noise, with a row for every channel or for every fitted one. Directions are then ranked by signal to noise.
          items:
            items:
              type: number
            type: array
          type: array
        noise_variance:
          description: The known variance of white noise on every channel, in the dataset's units squared. The default is the mean of the dropped eigenvalues.
          exclusiveMinimum: 0
          type: number
        nonlinearity:
          description: The contrast function. exp is the most robust to outliers, and cube the least. Only when algorithm is fastica or gaussian_moments or orthogonal_gradient.
          enum:
            - logcosh
            - exp
            - cube
          type: string
        orthogonal:
          description: Keep the sources exactly uncorrelated. Only when algorithm is picard.
          type: boolean
        reference_channels:
          description: Channels that record an artifact, to correlate with each component. The default is those marked or named as EOG or ECG.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        reference_threshold:
          default: 0.45
          description: A component is suggested for exclusion when its correlation with a reference passes this in size.
          exclusiveMinimum: 0
          maximum: 1
          type: number
        reject_amplitude:
          description: Leave out each second whose peak-to-peak size, after filtering, passes this on any fitted channel. It is in the dataset's units.
          exclusiveMinimum: 0
          type: number
        resample:
          description: "What differs between runs: the starting point, the samples (drawn with replacement, in blocks if they depend on one another), or both. Only when method is icasso or raicar."
          enum:
            - init
            - bootstrap
            - both
          type: string
        retraction:
          description: How a step returns to the orthogonal matrices. Only when algorithm is orthogonal_gradient.
          enum:
            - exponential
            - polar
          type: string
        runs:
          default: 20
          description: "How many fits to compare. For split_half it is even: two for each split."
          maximum: 1000
          minimum: 2
          type: integer
        scale:
          default: auto
          description: How channels are weighed in PCA, order, explained variance and sign. auto evens out groups of channels that differ in unit, type or (over 1,000 times) size; channel standardises each.
          enum:
            - auto
            - channel
            - none
          type: string
        seed:
          default: 0
          description: Seeds every random choice. The same data, parameters and seed give the same bytes.
          minimum: 0
          type: integer
        sort:
          default: variance
          description: Number the components by falling explained variance, or by falling kurtosis.
          enum:
            - variance
            - kurtosis
          type: string
        subject_components:
          description: "For a group of NIfTI series: the principal components kept of each before they are stacked. The default is 100, fewer for over ten subjects, and at least twice components."
          minimum: 1
          type: integer
        temporal_whitening:
          description: The order of one autoregressive filter, fitted to all channels and applied to each before the fit.
          maximum: 1000
          minimum: 0
          type: integer
        timeout_seconds:
          description: Fail the job if it runs for longer than this. Time in the queue does not count. By default there is no limit.
          exclusiveMinimum: 0
          maximum: 1000000000
          type: number
        tolerance:
          description: The fit has converged when its residual falls under this. The default depends on the algorithm.
          exclusiveMinimum: 0
          type: number
        whitening:
          description: The whitening before the fit. The default is pca, or bias_corrected for gaussian_moments and probabilistic, and where noise is given and the algorithm can use it.
          enum:
            - pca
            - zca
            - cholesky
            - bias_corrected
          type: string
      type: object
    sweep_params:
      additionalProperties: false
      description: Separate the channels at several orders, and follow the components as they merge and split.
      properties:
        algorithm:
          description: The method. The default is adaptive, or gaussian_moments after bias_corrected whitening.
          enum:
            - adaptive
            - picard
            - fastica
            - infomax
            - orthogonal_gradient
            - gaussian_moments
            - jade
            - sobi
            - amuse
            - probabilistic
          type: string
        channels:
          description: The channels to fit, by name or by position from 0. The default is all but trigger channels.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        contrast:
          description: "What to optimise: approximate negentropy, squared kurtosis, or the plain sum of the nonlinearity's means. Only when algorithm is orthogonal_gradient."
          enum:
            - negentropy
            - kurtosis
            - sum
          type: string
        decimate:
          description: Fit one sample in so many, after filtering.
          maximum: 1000000
          minimum: 1
          type: integer
        deflation:
          description: Find the components one after another, not all at once. Only when algorithm is fastica or gaussian_moments.
          type: boolean
        exclude_channels:
          description: Channels to leave out of the fit, by name or by position from 0. They pass through cleaned unchanged.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        exclude_samples:
          description: Ranges [start, end) of samples, from 0, to leave out of the fit. Spans that the file marks as bad are left out too.
          items:
            items:
              minimum: 0
              type: integer
            maxItems: 2
            minItems: 2
            type: array
          type: array
        extended:
          description: Allow sources with lighter tails than a Gaussian. Only when algorithm is picard or infomax.
          type: boolean
        highpass_hz:
          description: Remove slower changes from what is fitted, with no shift of phase. 1 suits EEG and MEG.
          exclusiveMinimum: 0
          type: number
        inference:
          description: Use each sample's most probable sources, or draw them by stochastic EM. Only when algorithm is probabilistic.
          enum:
            - mode
            - saem
          type: string
        lags:
          description: The lags, in fitted samples. The default is 1 to 100 (at most a third of the samples) for sobi, and 1 for amuse. Only when algorithm is sobi or amuse.
          items:
            minimum: 1
            type: integer
          type: array
        lowpass_hz:
          description: Remove faster changes from what is fitted, with no shift of phase.
          exclusiveMinimum: 0
          type: number
        mask_dataset_id:
          description: "For NIfTI: a volume on the same grid, whose non-zero voxels are fitted. The default leaves out the background."
          format: uuid
          type: string
        max_iterations:
          description: The most iterations to take. The default depends on the algorithm.
          maximum: 1000000000
          minimum: 1
          type: integer
        missing:
          default: error
          description: Whether a missing cell in a fitted channel is refused, or its sample left out of the fit.
          enum:
            - error
            - skip
          type: string
        noise_covariance:
          description: The known covariance of the noise, with a row for every channel or for every fitted one. Directions are then ranked by signal to noise.
          items:
            items:
              type: number
            type: array
          type: array
        noise_variance:
          description: The known variance of white noise on every channel, in the dataset's units squared. The default is the mean of the dropped eigenvalues.
          exclusiveMinimum: 0
          type: number
        nonlinearity:
          description: The contrast function. exp is the most robust to outliers, and cube the least. Only when algorithm is fastica or gaussian_moments or orthogonal_gradient.
          enum:
            - logcosh
            - exp
            - cube
          type: string
        orders:
          description: The numbers of components to fit, two or more. Each model is compared with the next larger.
          items:
            minimum: 1
            type: integer
          type: array
        orthogonal:
          description: Keep the sources exactly uncorrelated. Only when algorithm is picard.
          type: boolean
        reference_channels:
          description: Channels that record an artifact, to correlate with each component. The default is those marked or named as EOG or ECG.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        reference_threshold:
          default: 0.45
          description: A component is suggested for exclusion when its correlation with a reference passes this in size.
          exclusiveMinimum: 0
          maximum: 1
          type: number
        reject_amplitude:
          description: Leave out each second whose peak-to-peak size, after filtering, passes this on any fitted channel. It is in the dataset's units.
          exclusiveMinimum: 0
          type: number
        retraction:
          description: How a step returns to the orthogonal matrices. Only when algorithm is orthogonal_gradient.
          enum:
            - exponential
            - polar
          type: string
        scale:
          default: auto
          description: How channels are weighed in PCA, order, explained variance and sign. auto evens out groups of channels that differ in unit, type or (over 1,000 times) size; channel standardises each.
          enum:
            - auto
            - channel
            - none
          type: string
        seed:
          default: 0
          description: Seeds every random choice. The same data, parameters and seed give the same bytes.
          minimum: 0
          type: integer
        sort:
          default: variance
          description: Number the components by falling explained variance, or by falling kurtosis.
          enum:
            - variance
            - kurtosis
          type: string
        subject_components:
          description: "For a group of NIfTI series: the principal components kept of each before they are stacked. The default is 100, fewer for over ten subjects, and at least twice components."
          minimum: 1
          type: integer
        temporal_whitening:
          description: The order of one autoregressive filter, fitted to all channels and applied to each before the fit.
          maximum: 1000
          minimum: 0
          type: integer
        timeout_seconds:
          description: Fail the job if it runs for longer than this. Time in the queue does not count. By default there is no limit.
          exclusiveMinimum: 0
          maximum: 1000000000
          type: number
        tolerance:
          description: The fit has converged when its residual falls under this. The default depends on the algorithm.
          exclusiveMinimum: 0
          type: number
        whitening:
          description: The whitening before the fit. The default is pca, or bias_corrected for gaussian_moments and probabilistic, and where noise is given and the algorithm can use it.
          enum:
            - pca
            - zca
            - cholesky
            - bias_corrected
          type: string
      required:
        - orders
      type: object
    whiten_params:
      additionalProperties: false
      description: Turn the channels into uncorrelated signals of unit variance, and reduce their number.
      properties:
        channels:
          description: The channels to fit, by name or by position from 0. The default is all but trigger channels.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        components:
          anyOf:
            - exclusiveMinimum: 0
              type: integer
            - exclusiveMinimum: 0
              type: number
            - enum:
                - auto
                - rank
                - aic
                - mdl
                - laplace
              type: string
          default: auto
          description: "How many components to keep: a number, a share of the variance below 1, or a rule. auto drops only directions that are null or part of a flat Gaussian floor."
        decimate:
          description: Fit one sample in so many, after filtering.
          maximum: 1000000
          minimum: 1
          type: integer
        exclude_channels:
          description: Channels to leave out of the fit, by name or by position from 0. They pass through cleaned unchanged.
          items:
            anyOf:
              - type: string
              - minimum: 0
                type: integer
          type: array
        exclude_samples:
          description: Ranges [start, end) of samples, from 0, to leave out of the fit. Spans that the file marks as bad are left out too.
          items:
            items:
              minimum: 0
              type: integer
            maxItems: 2
            minItems: 2
            type: array
          type: array
        highpass_hz:
          description: Remove slower changes from what is fitted, with no shift of phase. 1 suits EEG and MEG.
          exclusiveMinimum: 0
          type: number
        lowpass_hz:
          description: Remove faster changes from what is fitted, with no shift of phase.
          exclusiveMinimum: 0
          type: number
        mask_dataset_id:
          description: "For NIfTI: a volume on the same grid, whose non-zero voxels are fitted. The default leaves out the background."
          format: uuid
          type: string
        method:
          default: pca
          description: pca gives the principal components; zca the signals closest to the channels; cholesky makes each from one channel and those before it; bias_corrected whitens the noise-free part.
          enum:
            - pca
            - zca
            - cholesky
            - bias_corrected
          type: string
        missing:
          default: error
          description: Whether a missing cell in a fitted channel is refused, or its sample left out of the fit.
          enum:
            - error
            - skip
          type: string
        noise_covariance:
          description: The known covariance of the noise, with a row for every channel or for every fitted one. Directions are then ranked by signal to noise.
          items:
            items:
              type: number
            type: array
          type: array
        noise_variance:
          description: The known variance of white noise on every channel, in the dataset's units squared. The default is the mean of the dropped eigenvalues. Only when method is bias_corrected.
          exclusiveMinimum: 0
          type: number
        reject_amplitude:
          description: Leave out each second whose peak-to-peak size, after filtering, passes this on any fitted channel. It is in the dataset's units.
          exclusiveMinimum: 0
          type: number
        scale:
          default: auto
          description: How channels are weighed in PCA, order, explained variance and sign. auto evens out groups of channels that differ in unit, type or (over 1,000 times) size; channel standardises each.
          enum:
            - auto
            - channel
            - none
          type: string
        seed:
          default: 0
          description: Seeds every random choice. The same data, parameters and seed give the same bytes.
          minimum: 0
          type: integer
        subject_components:
          description: "For a group of NIfTI series: the principal components kept of each before they are stacked. The default is 100, fewer for over ten subjects, and at least twice components."
          minimum: 1
          type: integer
        temporal_whitening:
          description: The order of one autoregressive filter, fitted to all channels and applied to each before the fit.
          maximum: 1000
          minimum: 0
          type: integer
        timeout_seconds:
          description: Fail the job if it runs for longer than this. Time in the queue does not count. By default there is no limit.
          exclusiveMinimum: 0
          maximum: 1000000000
          type: number
      type: object
  securitySchemes:
    token:
      description: Needed once the server has a tokens file.
      scheme: bearer
      type: http
info:
  description: "Blind source separation as a service: upload a matrix, run a job on it, and download its components."
  title: icad
  version: "1"
openapi: 3.1.0
paths:
  /healthz:
    get:
      operationId: healthz
      responses:
        "200":
          content:
            application/json: {}
          description: OK
      security:
        - {}
      summary: Check that the process is alive
      tags:
        - Operations
  /metrics:
    get:
      operationId: metrics
      responses:
        "200":
          content:
            text/plain: {}
          description: OK
      summary: Get the Prometheus metrics
      tags:
        - Operations
  /readyz:
    get:
      operationId: readyz
      responses:
        "200":
          content:
            application/json: {}
          description: OK
      security:
        - {}
      summary: Check that the database and the storage can be reached
      tags:
        - Operations
  /v1/datasets:
    get:
      description: Newest first.
      operationId: list-datasets
      parameters:
        - description: The most items on a page.
          explode: false
          in: query
          name: limit
          schema:
            default: 100
            description: The most items on a page.
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            format: uuid
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PageDataset"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: List datasets
      tags:
        - Datasets
    post:
      description: The body is the file itself, or multipart/form-data with parts named file that form one recording. The format is recognised from the content, and gzip is transparent.
      operationId: create-dataset
      parameters:
        - description: A name for the dataset. The default is the first file's.
          explode: false
          in: query
          name: name
          schema:
            description: A name for the dataset. The default is the first file's.
            type: string
        - description: The upload's format, if it should not be recognised from the content.
          explode: false
          in: query
          name: format
          schema:
            description: The upload's format, if it should not be recognised from the content.
            type: string
        - description: What the rows of a bare matrix are.
          explode: false
          in: query
          name: rows
          schema:
            description: What the rows of a bare matrix are.
            enum:
              - samples
              - channels
            type: string
        - description: In hertz.
          explode: false
          in: query
          name: sample_rate
          schema:
            description: In hertz.
            exclusiveMinimum: 0
            format: double
            type: number
        - description: The variable of a MAT or npz file, or the sheet of a workbook.
          explode: false
          in: query
          name: variable
          schema:
            description: The variable of a MAT or npz file, or the sheet of a workbook.
            type: string
        - description: The column that holds times or row names. With none, every numeric column is a channel.
          explode: false
          in: query
          name: index_column
          schema:
            description: The column that holds times or row names. With none, every numeric column is a channel.
            type: string
        - description: Put several recordings of one length and rate side by side. Send each header before its other files.
          explode: false
          in: query
          name: join
          schema:
            description: Put several recordings of one length and rate side by side. Send each header before its other files.
            enum:
              - channels
            type: string
      requestBody:
        content:
          application/octet-stream:
            schema:
              contentMediaType: application/octet-stream
              format: binary
              type: string
          multipart/form-data:
            schema:
              properties:
                file:
                  items:
                    contentMediaType: application/octet-stream
                    format: binary
                    type: string
                  type: array
              required:
                - file
              type: object
        required: true
      responses:
        "201":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Dataset"
          description: Created
          headers:
            Location:
              schema:
                type: string
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Upload a dataset
      tags:
        - Datasets
  /v1/datasets/{id}:
    delete:
      description: One that jobs use is a 409, unless cascade is true.
      operationId: delete-dataset
      parameters:
        - description: A UUID.
          in: path
          name: id
          required: true
          schema:
            description: A UUID.
            type: string
        - description: Delete the jobs that use it too.
          explode: false
          in: query
          name: cascade
          schema:
            description: Delete the jobs that use it too.
            type: boolean
      responses:
        "204":
          description: No Content
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Delete a dataset
      tags:
        - Datasets
    get:
      operationId: get-dataset
      parameters:
        - description: A UUID.
          in: path
          name: id
          required: true
          schema:
            description: A UUID.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Dataset"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Describe a dataset
      tags:
        - Datasets
  /v1/datasets/{id}/data:
    get:
      description: The matrix as it was read, in any download format.
      operationId: get-data
      parameters:
        - description: A UUID.
          in: path
          name: id
          required: true
          schema:
            description: A UUID.
            type: string
        - description: One of those that /v1/formats lists. The default follows Accept, or else is json.
          explode: false
          in: query
          name: format
          schema:
            description: One of those that /v1/formats lists. The default follows Accept, or else is json.
            type: string
        - in: header
          name: Accept
          schema:
            type: string
      responses:
        "200":
          content:
            application/json: {}
            application/x-bdf: {}
            application/x-edf: {}
            application/x-eeglab-set: {}
            application/x-matlab-data: {}
            application/x-nifti: {}
            application/x-npy: {}
            application/x-npz: {}
            application/zip: {}
            audio/wav: {}
            audio/wave: {}
            audio/x-wav: {}
            text/csv: {}
            text/tab-separated-values: {}
            text/x-matrix-market: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Download the matrix
      tags:
        - Datasets
  /v1/datasets/{id}/figures/{name}:
    get:
      description: One of the figures that its preview lists.
      operationId: draw-dataset
      parameters:
        - description: A UUID.
          in: path
          name: id
          required: true
          schema:
            description: A UUID.
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: In pixels. The default is 640.
          explode: false
          in: query
          name: width
          schema:
            description: In pixels. The default is 640.
            format: int64
            maximum: 4000
            minimum: 16
            type: integer
        - description: In pixels. The default is the listed one.
          explode: false
          in: query
          name: height
          schema:
            description: In pixels. The default is the listed one.
            format: int64
            maximum: 4000
            minimum: 16
            type: integer
        - description: The first sample of a timed figure.
          explode: false
          in: query
          name: start
          schema:
            description: The first sample of a timed figure.
            format: int64
            minimum: 0
            type: integer
        - description: The sample after its last.
          explode: false
          in: query
          name: end
          schema:
            description: The sample after its last.
            format: int64
            minimum: 1
            type: integer
        - description: The position of the top channel of a stack.
          explode: false
          in: query
          name: first_channel
          schema:
            description: The position of the top channel of a stack.
            format: int64
            minimum: 0
            type: integer
      responses:
        "200":
          content:
            image/svg+xml: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Draw a dataset
      tags:
        - Figures
  /v1/datasets/{id}/original:
    get:
      description: The bytes as they came.
      operationId: get-original
      parameters:
        - description: A UUID.
          in: path
          name: id
          required: true
          schema:
            description: A UUID.
            type: string
        - description: Its place in the dataset's files, from 0.
          explode: false
          in: query
          name: file
          schema:
            description: Its place in the dataset's files, from 0.
            format: int64
            minimum: 0
            type: integer
      responses:
        "200":
          content:
            application/octet-stream: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Download an uploaded file
      tags:
        - Datasets
  /v1/datasets/{id}/preview:
    get:
      description: Its first values, and the figures that it has.
      operationId: get-preview
      parameters:
        - description: A UUID.
          in: path
          name: id
          required: true
          schema:
            description: A UUID.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Preview"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Preview a dataset
      tags:
        - Figures
  /v1/formats:
    get:
      operationId: list-formats
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ListFormat"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: List the file formats
      tags:
        - Catalogue
  /v1/jobs:
    get:
      description: Newest first.
      operationId: list-jobs
      parameters:
        - description: The most items on a page.
          explode: false
          in: query
          name: limit
          schema:
            default: 100
            description: The most items on a page.
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
        - description: The next_cursor of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_cursor of the page before.
            format: uuid
            type: string
        - explode: false
          in: query
          name: status
          schema:
            enum:
              - queued
              - running
              - succeeded
              - failed
              - cancelled
            type: string
        - explode: false
          in: query
          name: kind
          schema:
            type: string
        - description: Only the jobs that use this dataset.
          explode: false
          in: query
          name: dataset_id
          schema:
            description: Only the jobs that use this dataset.
            format: uuid
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PageJob"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: List jobs
      tags:
        - Jobs
    post:
      description: Answers 202 once the job is safely queued. With wait, it answers 200 if the job ends in time.
      operationId: create-job
      parameters:
        - description: Seconds to hold the reply for, unless the job ends sooner.
          explode: false
          in: query
          name: wait
          schema:
            description: Seconds to hold the reply for, unless the job ends sooner.
            format: double
            minimum: 0
            type: number
        - description: Repeating a request with the same key returns the first one's job.
          in: header
          name: Idempotency-Key
          schema:
            description: Repeating a request with the same key returns the first one's job.
            maxLength: 255
            pattern: ^[ -~]*$
            patternDescription: printable ASCII
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/JobRequest"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Job"
          description: The job. With wait, it has ended.
          headers:
            Location:
              schema:
                type: string
        "202":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Job"
          description: The job. With wait, it has not ended yet.
          headers:
            Location:
              schema:
                type: string
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Submit a job
      tags:
        - Jobs
  /v1/jobs/{id}:
    delete:
      description: A job that is running is stopped.
      operationId: delete-job
      parameters:
        - description: A UUID.
          in: path
          name: id
          required: true
          schema:
            description: A UUID.
            type: string
      responses:
        "204":
          description: No Content
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Delete a job
      tags:
        - Jobs
    get:
      description: With wait, it answers 202 if the job has not ended in time.
      operationId: get-job
      parameters:
        - description: A UUID.
          in: path
          name: id
          required: true
          schema:
            description: A UUID.
            type: string
        - description: Seconds to hold the reply for, unless the job ends sooner.
          explode: false
          in: query
          name: wait
          schema:
            description: Seconds to hold the reply for, unless the job ends sooner.
            format: double
            minimum: 0
            type: number
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Job"
          description: The job. With wait, it has ended.
          headers:
            Location:
              schema:
                type: string
        "202":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Job"
          description: The job. With wait, it has not ended yet.
          headers:
            Location:
              schema:
                type: string
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Get a job
      tags:
        - Jobs
  /v1/jobs/{id}/cancel:
    post:
      description: One that has succeeded or failed is a 409.
      operationId: cancel-job
      parameters:
        - description: A UUID.
          in: path
          name: id
          required: true
          schema:
            description: A UUID.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Job"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Cancel a job
      tags:
        - Jobs
  /v1/jobs/{id}/components:
    get:
      description: One entry a component. A job that has not succeeded is a 409.
      operationId: get-components
      parameters:
        - description: A UUID.
          in: path
          name: id
          required: true
          schema:
            description: A UUID.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Components"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Get the components' statistics
      tags:
        - Jobs
  /v1/jobs/{id}/events:
    get:
      description: Server-sent events, each of whose data is the job. Those named progress come as it moves on. The last is named after its final status.
      operationId: follow-job
      parameters:
        - description: A UUID.
          in: path
          name: id
          required: true
          schema:
            description: A UUID.
            type: string
      responses:
        "200":
          content:
            text/event-stream: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Follow a job
      tags:
        - Jobs
  /v1/jobs/{id}/figures:
    get:
      description: With the summary and the methods paragraph that its page shows.
      operationId: list-figures
      parameters:
        - description: A UUID.
          in: path
          name: id
          required: true
          schema:
            description: A UUID.
            type: string
        - description: Picks among the models of a sweep. The default is the highest.
          explode: false
          in: query
          name: order
          schema:
            description: Picks among the models of a sweep. The default is the highest.
            format: int64
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/View"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: List a job's figures
      tags:
        - Figures
  /v1/jobs/{id}/figures/{name}:
    get:
      description: Long signals are drawn as min-max envelopes, so the reply's size depends on width and not on the recording's length.
      operationId: draw-job
      parameters:
        - description: A UUID.
          in: path
          name: id
          required: true
          schema:
            description: A UUID.
            type: string
        - in: path
          name: name
          required: true
          schema:
            type: string
        - description: In pixels. The default is 640.
          explode: false
          in: query
          name: width
          schema:
            description: In pixels. The default is 640.
            format: int64
            maximum: 4000
            minimum: 16
            type: integer
        - description: In pixels. The default is the listed one.
          explode: false
          in: query
          name: height
          schema:
            description: In pixels. The default is the listed one.
            format: int64
            maximum: 4000
            minimum: 16
            type: integer
        - description: The first sample of a timed figure.
          explode: false
          in: query
          name: start
          schema:
            description: The first sample of a timed figure.
            format: int64
            minimum: 0
            type: integer
        - description: The sample after its last.
          explode: false
          in: query
          name: end
          schema:
            description: The sample after its last.
            format: int64
            minimum: 1
            type: integer
        - description: The position of the top channel of a stack.
          explode: false
          in: query
          name: first_channel
          schema:
            description: The position of the top channel of a stack.
            format: int64
            minimum: 0
            type: integer
        - description: Picks among the models of a sweep. The default is the highest.
          explode: false
          in: query
          name: order
          schema:
            description: Picks among the models of a sweep. The default is the highest.
            format: int64
            minimum: 1
            type: integer
        - description: Picks the component, for a figure that shows one.
          explode: false
          in: query
          name: component
          schema:
            description: Picks the component, for a figure that shows one.
            format: int64
            minimum: 0
            type: integer
        - description: The components that the figure channels removes, such as 0,3.
          explode: false
          in: query
          name: exclude
          schema:
            description: The components that the figure channels removes, such as 0,3.
            type: string
      responses:
        "200":
          content:
            image/svg+xml: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Draw one of a job's figures
      tags:
        - Figures
  /v1/jobs/{id}/matrices/{name}:
    get:
      description: One of those that the job lists, streamed. A job that has not succeeded is a 409.
      operationId: get-matrix
      parameters:
        - description: A UUID.
          in: path
          name: id
          required: true
          schema:
            description: A UUID.
            type: string
        - description: Such as sources, mixing or cleaned.
          in: path
          name: name
          required: true
          schema:
            description: Such as sources, mixing or cleaned.
            type: string
        - description: One of those that /v1/formats lists. The default follows Accept, or else is json.
          explode: false
          in: query
          name: format
          schema:
            description: One of those that /v1/formats lists. The default follows Accept, or else is json.
            type: string
        - in: header
          name: Accept
          schema:
            type: string
        - description: Picks sources, such as 0,3,5-8.
          explode: false
          in: query
          name: components
          schema:
            description: Picks sources, such as 0,3,5-8.
            type: string
        - description: The components that cleaned leaves out, such as 0,3 or suggested or both.
          explode: false
          in: query
          name: exclude
          schema:
            description: The components that cleaned leaves out, such as 0,3 or suggested or both.
            type: string
        - description: How sources are estimated, where the model has a noise variance.
          explode: false
          in: query
          name: estimator
          schema:
            description: How sources are estimated, where the model has a noise variance.
            enum:
              - linear
              - lmmse
              - map
            type: string
        - description: Give the sources of the filtered data.
          explode: false
          in: query
          name: prepared
          schema:
            description: Give the sources of the filtered data.
            type: boolean
        - description: Picks among the models of a sweep.
          explode: false
          in: query
          name: order
          schema:
            description: Picks among the models of a sweep.
            format: int64
            minimum: 1
            type: integer
        - description: Picks among the ranks of a survey.
          explode: false
          in: query
          name: rank
          schema:
            description: Picks among the ranks of a survey.
            format: int64
            minimum: 1
            type: integer
        - description: Picks one member of a group.
          explode: false
          in: query
          name: dataset_id
          schema:
            description: Picks one member of a group.
            format: uuid
            type: string
      responses:
        "200":
          content:
            application/json: {}
            application/x-bdf: {}
            application/x-edf: {}
            application/x-eeglab-set: {}
            application/x-matlab-data: {}
            application/x-nifti: {}
            application/x-npy: {}
            application/x-npz: {}
            application/zip: {}
            audio/wav: {}
            audio/wave: {}
            audio/x-wav: {}
            text/csv: {}
            text/tab-separated-values: {}
            text/x-matrix-market: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Download a matrix
      tags:
        - Jobs
  /v1/jobs/{id}/model:
    get:
      description: The small matrices and their names in one file. Of a sweep, without order, it holds every model, as mixing_4, mixing_8 and so on. A job that has not succeeded is a 409.
      operationId: get-model
      parameters:
        - description: A UUID.
          in: path
          name: id
          required: true
          schema:
            description: A UUID.
            type: string
        - description: One of those that /v1/formats lists. The default follows Accept, or else is json.
          explode: false
          in: query
          name: format
          schema:
            description: One of those that /v1/formats lists. The default follows Accept, or else is json.
            type: string
        - in: header
          name: Accept
          schema:
            type: string
        - description: Picks among the models of a sweep.
          explode: false
          in: query
          name: order
          schema:
            description: Picks among the models of a sweep.
            format: int64
            minimum: 1
            type: integer
        - description: Picks among the ranks of a survey.
          explode: false
          in: query
          name: rank
          schema:
            description: Picks among the ranks of a survey.
            format: int64
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json: {}
            application/x-matlab-data: {}
            application/x-npz: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Download the model
      tags:
        - Jobs
  /v1/jobs/{id}/report:
    get:
      description: "One HTML file that needs nothing else: plots, parameters, warnings, checksums and a methods paragraph."
      operationId: get-report
      parameters:
        - description: A UUID.
          in: path
          name: id
          required: true
          schema:
            description: A UUID.
            type: string
        - description: Picks among the models of a sweep. The default is the highest.
          explode: false
          in: query
          name: order
          schema:
            description: Picks among the models of a sweep. The default is the highest.
            format: int64
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            text/html: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Download the report
      tags:
        - Figures
  /v1/kinds:
    get:
      operationId: list-kinds
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ListKind"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: List the kinds of job and their parameters
      tags:
        - Catalogue
  /v1/separate:
    post:
      description: Takes an upload, with its options and any parameters of an ica job in the query. It waits for the job, and answers with it or, given output or matrix, with a matrix. Location names the job, and Icad-Warnings lists its warnings' codes. A failed job is an error status.
      operationId: separate
      parameters:
        - description: A name for the dataset. The default is the first file's.
          explode: false
          in: query
          name: name
          schema:
            description: A name for the dataset. The default is the first file's.
            type: string
        - description: The upload's format, if it should not be recognised from the content.
          explode: false
          in: query
          name: format
          schema:
            description: The upload's format, if it should not be recognised from the content.
            type: string
        - description: What the rows of a bare matrix are.
          explode: false
          in: query
          name: rows
          schema:
            description: What the rows of a bare matrix are.
            enum:
              - samples
              - channels
            type: string
        - description: In hertz.
          explode: false
          in: query
          name: sample_rate
          schema:
            description: In hertz.
            exclusiveMinimum: 0
            format: double
            type: number
        - description: The variable of a MAT or npz file, or the sheet of a workbook.
          explode: false
          in: query
          name: variable
          schema:
            description: The variable of a MAT or npz file, or the sheet of a workbook.
            type: string
        - description: The column that holds times or row names. With none, every numeric column is a channel.
          explode: false
          in: query
          name: index_column
          schema:
            description: The column that holds times or row names. With none, every numeric column is a channel.
            type: string
        - description: Put several recordings of one length and rate side by side. Send each header before its other files.
          explode: false
          in: query
          name: join
          schema:
            description: Put several recordings of one length and rate side by side. Send each header before its other files.
            enum:
              - channels
            type: string
        - description: Answer with a matrix in this format, and not with the job.
          explode: false
          in: query
          name: output
          schema:
            description: Answer with a matrix in this format, and not with the job.
            type: string
        - description: The matrix to answer with. The default is sources.
          explode: false
          in: query
          name: matrix
          schema:
            description: The matrix to answer with. The default is sources.
            enum:
              - sources
              - cleaned
              - mixing
              - unmixing
              - mean
            type: string
        - description: The components that cleaned leaves out, such as 0,3 or suggested or both.
          explode: false
          in: query
          name: exclude
          schema:
            description: The components that cleaned leaves out, such as 0,3 or suggested or both.
            type: string
        - description: How sources are estimated, where the model has a noise variance.
          explode: false
          in: query
          name: estimator
          schema:
            description: How sources are estimated, where the model has a noise variance.
            enum:
              - linear
              - lmmse
              - map
            type: string
        - description: Give the sources of the filtered data.
          explode: false
          in: query
          name: prepared
          schema:
            description: Give the sources of the filtered data.
            type: boolean
        - in: header
          name: Accept
          schema:
            type: string
        - description: The method. The default is adaptive, or gaussian_moments after bias_corrected whitening.
          in: query
          name: algorithm
          schema:
            description: The method. The default is adaptive, or gaussian_moments after bias_corrected whitening.
            enum:
              - adaptive
              - picard
              - fastica
              - infomax
              - orthogonal_gradient
              - gaussian_moments
              - jade
              - sobi
              - amuse
              - probabilistic
            type: string
        - description: "How many components to keep: a number, a share of the variance below 1, or a rule. auto drops only directions that are null or part of a flat Gaussian floor."
          in: query
          name: components
          schema:
            anyOf:
              - exclusiveMinimum: 0
                type: integer
              - exclusiveMinimum: 0
                type: number
              - enum:
                  - auto
                  - rank
                  - aic
                  - mdl
                  - laplace
                type: string
            default: auto
            description: "How many components to keep: a number, a share of the variance below 1, or a rule. auto drops only directions that are null or part of a flat Gaussian floor."
        - description: The whitening before the fit. The default is pca, or bias_corrected for gaussian_moments and probabilistic, and where noise is given and the algorithm can use it.
          in: query
          name: whitening
          schema:
            description: The whitening before the fit. The default is pca, or bias_corrected for gaussian_moments and probabilistic, and where noise is given and the algorithm can use it.
            enum:
              - pca
              - zca
              - cholesky
              - bias_corrected
            type: string
        - description: The known variance of white noise on every channel, in the dataset's units squared. The default is the mean of the dropped eigenvalues.
          in: query
          name: noise_variance
          schema:
            description: The known variance of white noise on every channel, in the dataset's units squared. The default is the mean of the dropped eigenvalues.
            exclusiveMinimum: 0
            type: number
        - description: The known covariance of the noise, with a row for every channel or for every fitted one. Directions are then ranked by signal to noise.
          in: query
          name: noise_covariance
          schema:
            type: string
        - description: Number the components by falling explained variance, or by falling kurtosis.
          in: query
          name: sort
          schema:
            default: variance
            description: Number the components by falling explained variance, or by falling kurtosis.
            enum:
              - variance
              - kurtosis
            type: string
        - description: Channels that record an artifact, to correlate with each component. The default is those marked or named as EOG or ECG.
          in: query
          name: reference_channels
          schema:
            type: string
        - description: A component is suggested for exclusion when its correlation with a reference passes this in size.
          in: query
          name: reference_threshold
          schema:
            default: 0.45
            description: A component is suggested for exclusion when its correlation with a reference passes this in size.
            exclusiveMinimum: 0
            maximum: 1
            type: number
        - description: The channels to fit, by name or by position from 0. The default is all but trigger channels.
          in: query
          name: channels
          schema:
            type: string
        - description: Channels to leave out of the fit, by name or by position from 0. They pass through cleaned unchanged.
          in: query
          name: exclude_channels
          schema:
            type: string
        - description: How channels are weighed in PCA, order, explained variance and sign. auto evens out groups of channels that differ in unit, type or (over 1,000 times) size; channel standardises each.
          in: query
          name: scale
          schema:
            default: auto
            description: How channels are weighed in PCA, order, explained variance and sign. auto evens out groups of channels that differ in unit, type or (over 1,000 times) size; channel standardises each.
            enum:
              - auto
              - channel
              - none
            type: string
        - description: Remove slower changes from what is fitted, with no shift of phase. 1 suits EEG and MEG.
          in: query
          name: highpass_hz
          schema:
            description: Remove slower changes from what is fitted, with no shift of phase. 1 suits EEG and MEG.
            exclusiveMinimum: 0
            type: number
        - description: Remove faster changes from what is fitted, with no shift of phase.
          in: query
          name: lowpass_hz
          schema:
            description: Remove faster changes from what is fitted, with no shift of phase.
            exclusiveMinimum: 0
            type: number
        - description: Fit one sample in so many, after filtering.
          in: query
          name: decimate
          schema:
            description: Fit one sample in so many, after filtering.
            maximum: 1000000
            minimum: 1
            type: integer
        - description: The order of one autoregressive filter, fitted to all channels and applied to each before the fit.
          in: query
          name: temporal_whitening
          schema:
            description: The order of one autoregressive filter, fitted to all channels and applied to each before the fit.
            maximum: 1000
            minimum: 0
            type: integer
        - description: Ranges [start, end) of samples, from 0, to leave out of the fit. Spans that the file marks as bad are left out too.
          in: query
          name: exclude_samples
          schema:
            type: string
        - description: Leave out each second whose peak-to-peak size, after filtering, passes this on any fitted channel. It is in the dataset's units.
          in: query
          name: reject_amplitude
          schema:
            description: Leave out each second whose peak-to-peak size, after filtering, passes this on any fitted channel. It is in the dataset's units.
            exclusiveMinimum: 0
            type: number
        - description: Whether a missing cell in a fitted channel is refused, or its sample left out of the fit.
          in: query
          name: missing
          schema:
            default: error
            description: Whether a missing cell in a fitted channel is refused, or its sample left out of the fit.
            enum:
              - error
              - skip
            type: string
        - description: "For NIfTI: a volume on the same grid, whose non-zero voxels are fitted. The default leaves out the background."
          in: query
          name: mask_dataset_id
          schema:
            description: "For NIfTI: a volume on the same grid, whose non-zero voxels are fitted. The default leaves out the background."
            format: uuid
            type: string
        - description: "For a group of NIfTI series: the principal components kept of each before they are stacked. The default is 100, fewer for over ten subjects, and at least twice components."
          in: query
          name: subject_components
          schema:
            description: "For a group of NIfTI series: the principal components kept of each before they are stacked. The default is 100, fewer for over ten subjects, and at least twice components."
            minimum: 1
            type: integer
        - description: Seeds every random choice. The same data, parameters and seed give the same bytes.
          in: query
          name: seed
          schema:
            default: 0
            description: Seeds every random choice. The same data, parameters and seed give the same bytes.
            minimum: 0
            type: integer
        - description: The most iterations to take. The default depends on the algorithm.
          in: query
          name: max_iterations
          schema:
            description: The most iterations to take. The default depends on the algorithm.
            maximum: 1000000000
            minimum: 1
            type: integer
        - description: The fit has converged when its residual falls under this. The default depends on the algorithm.
          in: query
          name: tolerance
          schema:
            description: The fit has converged when its residual falls under this. The default depends on the algorithm.
            exclusiveMinimum: 0
            type: number
        - description: Start from the model of this finished job.
          in: query
          name: init_job_id
          schema:
            description: Start from the model of this finished job.
            format: uuid
            type: string
        - description: Keep the sources exactly uncorrelated. Only when algorithm is picard.
          in: query
          name: orthogonal
          schema:
            description: Keep the sources exactly uncorrelated. Only when algorithm is picard.
            type: boolean
        - description: Allow sources with lighter tails than a Gaussian. Only when algorithm is picard or infomax.
          in: query
          name: extended
          schema:
            description: Allow sources with lighter tails than a Gaussian. Only when algorithm is picard or infomax.
            type: boolean
        - description: The contrast function. exp is the most robust to outliers, and cube the least. Only when algorithm is fastica or gaussian_moments or orthogonal_gradient.
          in: query
          name: nonlinearity
          schema:
            description: The contrast function. exp is the most robust to outliers, and cube the least. Only when algorithm is fastica or gaussian_moments or orthogonal_gradient.
            enum:
              - logcosh
              - exp
              - cube
            type: string
        - description: Find the components one after another, not all at once. Only when algorithm is fastica or gaussian_moments.
          in: query
          name: deflation
          schema:
            description: Find the components one after another, not all at once. Only when algorithm is fastica or gaussian_moments.
            type: boolean
        - description: "What to optimise: approximate negentropy, squared kurtosis, or the plain sum of the nonlinearity's means. Only when algorithm is orthogonal_gradient."
          in: query
          name: contrast
          schema:
            description: "What to optimise: approximate negentropy, squared kurtosis, or the plain sum of the nonlinearity's means. Only when algorithm is orthogonal_gradient."
            enum:
              - negentropy
              - kurtosis
              - sum
            type: string
        - description: How a step returns to the orthogonal matrices. Only when algorithm is orthogonal_gradient.
          in: query
          name: retraction
          schema:
            description: How a step returns to the orthogonal matrices. Only when algorithm is orthogonal_gradient.
            enum:
              - exponential
              - polar
            type: string
        - description: The lags, in fitted samples. The default is 1 to 100 (at most a third of the samples) for sobi, and 1 for amuse. Only when algorithm is sobi or amuse.
          in: query
          name: lags
          schema:
            type: string
        - description: Use each sample's most probable sources, or draw them by stochastic EM. Only when algorithm is probabilistic.
          in: query
          name: inference
          schema:
            description: Use each sample's most probable sources, or draw them by stochastic EM. Only when algorithm is probabilistic.
            enum:
              - mode
              - saem
            type: string
        - description: Fail the job if it runs for longer than this. Time in the queue does not count. By default there is no limit.
          in: query
          name: timeout_seconds
          schema:
            description: Fail the job if it runs for longer than this. Time in the queue does not count. By default there is no limit.
            exclusiveMinimum: 0
            maximum: 1000000000
            type: number
      requestBody:
        content:
          application/octet-stream:
            schema:
              contentMediaType: application/octet-stream
              format: binary
              type: string
          multipart/form-data:
            schema:
              properties:
                file:
                  items:
                    contentMediaType: application/octet-stream
                    format: binary
                    type: string
                  type: array
              required:
                - file
              type: object
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                anyOf:
                  - $ref: "#/components/schemas/Job"
                  - description: The matrix.
                    type: object
            application/x-bdf: {}
            application/x-edf: {}
            application/x-eeglab-set: {}
            application/x-matlab-data: {}
            application/x-nifti: {}
            application/x-npy: {}
            application/x-npz: {}
            application/zip: {}
            audio/wav: {}
            audio/wave: {}
            audio/x-wav: {}
            text/csv: {}
            text/tab-separated-values: {}
            text/x-matrix-market: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      summary: Upload, run ICA and answer
      tags:
        - One call
security:
  - token: []
  - {}
