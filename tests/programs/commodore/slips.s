; Everyday mistakes. A symbol chooses one, and FIXED mends it. Each leaves 40 in `total`.
.segment "DATA"
total:  .byte 0
stride: .byte 20
greeting: .byte "game on", 0

.segment "CODE"
.proc main
.ifdef DECIMAL
        jsr add_digits
        lda #9
        clc
        adc #31
        sta total
.endif

.ifdef CARRY
        ldx #0
count:  inx
        cpx #3
        bne count
        lda stride
  .ifdef FIXED
        clc
  .endif
        adc stride ; CARRY
        sta total
.endif

.ifdef TESTED_CARRY
        lda #1
        lsr
        lda stride
        bcc even
  .ifdef FIXED
        clc
  .endif
        adc stride ; TESTED_CARRY
even:   sta total
.endif

.ifdef CLOCK
  .ifdef FIXED
left = $02
  .else
left = $A2
  .endif
        lda #40
        sta left
turn:   ldx #200
pause:  dex
        bne pause
        inc total
        dec left ; CLOCK
        bne turn
  .ifdef FIXED
        stx $A2
tick:   lda $A2
        beq tick
        dec $A2
  .endif
.endif

.ifdef TABLE
        jsr dispatch
.endif

.ifdef HALF_VECTOR
irq = $C07D
        ldx #2
copy:   lda onward,x
        sta irq,x
        dex
        bpl copy
  .ifdef FIXED
        sei
  .endif
        lda #<irq
        sta $0314 ; HALF_VECTOR
        jsr delay
        lda #>irq
        sta $0315
        cli
        jsr score
.endif

.ifdef DEVICES_OUT
  .ifdef FIXED
        sei
  .endif
        lda #$33
        sta $01 ; DEVICES_OUT
        jsr delay
        lda #$37
        sta $01
        cli
        jsr score
.endif

.ifdef CIA_LEFT_ON
        sei
  .ifdef FIXED
        lda #$7F
        sta $DC0D
        lda $DC0D
  .endif
        lda #<raster
        sta $0314
        lda #>raster
        sta $0315
        cli
        jsr delay
        jsr score
.endif

.ifdef NINTH_BIT
        sei
        lda #$7F
        sta $DC0D
        lda $DC0D
        lda #<frame
        sta $0314
        lda #>frame
        sta $0315
        lda #200
        sta $D012
        lda #$9B - $80 * .defined(FIXED)
        sta $D011 ; NINTH_BIT
        lda #1
        sta $D019
        sta $D01A
        cli
again:  lda total
        beq again
  .ifndef FIXED
        inc $0400
        jmp again
  .endif
.endif

.if .defined(UNREAD) || .defined(ONE_SHOT) || .defined(MASK_BIT)
wrong = !.defined(FIXED)
        lda #<beat
        sta $0318
        lda #>beat
        sta $0319
        lda #0
        sta $DD04
        lda #8
        sta $DD05
        lda #$81 - $80 * (wrong && .defined(MASK_BIT))
        sta $DD0D ; MASK_BIT
        lda #$11 + 8 * (wrong && .defined(ONE_SHOT))
        sta $DD0E ; ONE_SHOT
beats:  lda total
        cmp #40
        bne beats
        beq quiet
beat:   inc total
  .if !(wrong && .defined(UNREAD))
        bit $DD0D
  .endif
        rti ; UNREAD
quiet:  lda #$7F
        sta $DD0D
.endif

.ifdef IDIOMS
        ldx #4
back:   lda digits-1,x
        sta spare-1,x
        dex
        bne back
        ldx #60
        lda sine,x
        sei
        lda #$35
        sta $01
        lda #<tick
        sta $FFFE
        lda #>tick
        sta $FFFF
        cli
        lda #40
frames: cmp total
        bne frames
        sei
        jmp finished
tick:   sta saved+1
        lda $DC0D
        inc total
saved:  lda #0
        rti
digits: .byte 1, 2, 3, 4
spare:  .res 4
sine:   .res 32, 1
cosine: .res 128, 2
.endif

.ifdef INLINE_TEXT
        jmp greet
.endif

.ifdef UNDER_BASIC
        lda #$60
        sta $A000
        lda #$37 - .defined(FIXED)
        sta $01 ; UNDER_BASIC
        jsr $A000
        jsr score
.endif

.ifdef OPCODE
        lda #2
        clc
        adc #0
        sta term + .defined(FIXED) ; OPCODE
        lda #38
term:   adc #0
        sta total
.endif

.ifdef LATE
        lda #60
        sta stride
rest:   jsr delay
        dec stride
        bne rest
.endif

.if .defined(JUMP) || .defined(LATE)
  .ifdef JUMP
        jmp score ; JUMP
  .endif
        ldx #0
print:  lda greeting,x
        jsr $FFD2
        inx
        cpx #7
        bne print
.endif

.ifdef HIGH_BYTE
        lda #0
        tay
        sta $FB
        lda #4
        sta $FC
fill:   sta ($FB),y
        inc $FB
  .ifdef FIXED
        bne fill
        inc $FC
  .endif
        lda $FC
        cmp #6
        bne fill ; HIGH_BYTE
        jsr score
.endif
        jmp finished
.endproc

.proc finished
        jmp finished
.endproc

.proc add_digits
        sed ; DECIMAL
        clc
        adc #$25
.ifdef FIXED
        cld
.endif
        rts
.endproc

.proc dispatch
        lda #>(score - .defined(FIXED))
        pha
        lda #<(score - .defined(FIXED))
        pha
        rts ; TABLE
.endproc

.proc score
        ldx #$60 ; its operand is an RTS
        lda #40
        sta total
        rts
.endproc

.proc delay
        ldy #40
wait:   inx
        bne wait
        dey
        bne wait
        rts
.endproc

onward: jmp $EA31

.proc frame
        jsr score
        jmp raster
.endproc

.proc raster
        asl $D019
        jmp $EA81 ; CIA_LEFT_ON
.endproc

.ifdef INLINE_TEXT
greet:  jsr skip
        .byte "a text that the routine steps over", 0
choose: ldx #0
        lda targets+1,x
        pha
        lda targets,x ; INLINE_TEXT
        pha
        rts
skip:   pla
        sta $FB
        pla
        sta $FC
        ldy #0
letter: inc $FB
        bne look
        inc $FC
look:   lda ($FB),y
        bne letter
        lda $FC
        pha
        lda $FB
        pha
        rts
targets: .word entry - .defined(FIXED)
entry:  lda #2 ; its operand is a JAM
        jsr score
        jmp finished
.endif
