title: How do Bucher, MAIC and STC fare on hazard ratios?
source: >-
  Remiro-Azócar, Heath and Baio (2021), "Methods for population adjustment with limited access to
  individual patient data: a review and simulation study", Research Synthesis Methods
aims: >-
  Two equally good drugs were each tested against one control, in trials whose patients differ in
  what modifies the drugs' effects. We have the patients of one trial, and only the covariates' means
  and the hazard ratio of the other. How biased, and how honest about their uncertainty, are Bucher's
  comparison, MAIC and the conventional STC?
notes:
  - >-
    The original's scripts name a covariate SD of 0.2 and a Weibull shape of 1.3. Its published biases
    and empirical standard errors come out only with a covariate variance of 0.2, and with exponential
    times whose rate is raised to the power 1/1.3, which divides every effect by 1.3. The main arm
    follows what the original ran. The Weibull arm has the times that it describes.
  - >-
    The conventional STC subtracts a marginal hazard ratio from a conditional one. The Weibull arm
    adds the marginal STC, which is itclab's default, and averages the regression over the published
    trial's patients first.
  - >-
    The original's robust variance for MAIC takes the weights as known, and ours does not. Its MAIC
    coverage is therefore shown for context, and takes no part in the verdict on replication.

arms:
  main:
    description: The original's design
    data:
      size: [150, 300, 600]              # patients in our trial
      prognostic: [0.4, 0.69, 1.11]      # each covariate's log hazard ratio
      modification: [0.4, 0.69, 1.11]    # what x1 and x2 add to it on either drug
      mean: [0.45, 0.3, 0.15]            # of our trial's covariates; the published trial's is 0.6
      correlation: [0, 0.35]
    methods: [Bucher, MAIC, STC]
    replicates: {quick: 20, published: 1000, extended: 10000}
  weibull:
    description: True Weibull times, and the marginal STC
    extension: true
    data: {prognostic: [0.4, 1.11], modification: [0.4, 1.11], mean: [0.45, 0.15]}
    simulate:
      predictor_scale: 1
      hazard: {shape: 1.3}
      correlation: 0
      trials: {AC: {n: 300}, BC: {reports: [mean, sd]}}
    replicates: {quick: 20, published: 1000, extended: 10000}

simulate:
  outcome: survival
  covariates: {x1: normal, x2: normal, x3: normal, x4: normal}
  correlation: $correlation
  intercept: log(8.5)
  predictor_scale: 1/1.3
  prognostic: $prognostic
  censoring: {rate: 0.96}
  treatments:
    C: {}
    A: &drug {effect: log(0.25), modifiers: {x1: $modification, x2: $modification}}
    B: *drug
  trials:
    AC: {data: ipd, n: $size, allocation: [A, C], means: $mean, sds: sqrt(0.2)}
    BC: {data: contrasts, n: 600, allocation: [B, C], means: 0.6, sds: sqrt(0.2), reports: [mean]}

estimand: {treatment: A, comparator: B, target: BC, kind: marginal}

methods:
  Bucher: {method: bucher}
  MAIC: {method: maic, match: {x1: [mean], x2: [mean]}}
  STC: {method: stc, modifiers: [x1, x2], stc: {estimand: conditional}}
  Marginal STC: {method: stc, modifiers: [x1, x2]}
